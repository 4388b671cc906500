from . import history, parser, prompt, settings
from .dispatch import dispatch


class Session:
    def __init__(self, model, shop):
        self.model, self.shop = model, shop
        self.messages = [{"role": "system", "content": prompt.build()}]

    def reply(self, text):
        self.messages.append({"role": "user", "content": text})
        for _ in range(settings.MAX_STEPS):
            answer = self.model(history.window(self.messages))
            self.messages.append({"role": "assistant", "content": answer})
            calls = parser.tool_calls(answer)
            if not calls:
                return answer
            for call in calls:
                self.messages.append({"role": "tool", "name": call["tool"], "content": dispatch(self.shop, call)})
        answer = "Sorry, I could not finish that."
        self.messages.append({"role": "assistant", "content": answer})
        return answer
