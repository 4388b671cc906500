"""Scripts a spec with several fixes, and their editors."""

from tests.support.model_server import spec


def propose(model, **texts):
    """One fix for each name, which writes its texts to a file of its own, one in each attempt."""
    changes = [spec(f"Do the {name} thing.")["proposed_changes"][0] | {"fix": name} for name in texts]
    left = {name: list(each) for name, each in texts.items()}

    def editor(request):
        (name,) = (name for name in texts if f"the {name} thing" in request.text.rpartition("## The spec")[2])
        text, path = left[name].pop(0) if left[name][1:] else left[name][0], f"agent/{name}.md"
        # In two steps, since a secret would not get through in one reply.
        joined = f'<replace path="{path}"><old>|</old><new></new></replace>\n' * ("|" in text)
        return f'<write_file path="{path}">\n{text}</write_file>\n{joined}<done/>'

    model.script("moderator", spec() | {"proposed_changes": changes})
    fallback = model.fallback
    model.fallback = lambda request: editor if request.role == "editor" else fallback
