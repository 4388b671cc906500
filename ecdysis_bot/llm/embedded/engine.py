"""Answer chat requests with llama.cpp, one at a time."""

import secrets
from functools import lru_cache
from pathlib import Path

import jinja2.sandbox
import numpy as np
import psutil
from llama_cpp import Llama, LogitsProcessorList
from llguidance.llamacpp import lltokenizer_from_vocab
from numpy.typing import NDArray

from ecdysis_bot.llm.embedded.chat_format import DEFAULT_TEMPERATURE, ChatRequest, Completion, Refusal
from ecdysis_bot.llm.embedded.sampling import LOOP_PENALTY, SchemaGuide, looping_token

REMEMBERED_ANSWERS = 4096
# Generation is bound by memory bandwidth, so more threads than this only add waiting.
MOST_THREADS = 8


class Engine:
    def __init__(self, weights: Path, context_tokens: int) -> None:
        threads = min(psutil.cpu_count() or 1, MOST_THREADS)
        self._context_tokens = context_tokens
        self._llama = Llama(
            str(weights),
            n_ctx=context_tokens,
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=True,
            verbose=False,
        )
        self._tokenizer = lltokenizer_from_vocab(self._llama._model.vocab)
        self._template = jinja2.sandbox.SandboxedEnvironment().from_string(
            self._llama.metadata["tokenizer.chat_template"]
        )
        self._remembered = lru_cache(REMEMBERED_ANSWERS)(
            lambda request: self._generate(ChatRequest.model_validate_json(request))
        )

    def complete(self, request: ChatRequest) -> Completion:
        if request.temperature != 0:
            return self._generate(request)
        # Rounding depends on how much of the prompt was cached, so greedy answers repeat only if they are stored.
        return self._remembered(request.model_dump_json(by_alias=True, exclude={"seed"}))

    def _generate(self, request: ChatRequest) -> Completion:
        prompt = self._prompt(request)
        room = self._context_tokens - len(prompt)
        limit = min(request.max_completion_tokens or request.max_tokens or room, room)
        schema = request.answer_schema
        guide = None if schema is None else SchemaGuide(self._tokenizer, schema)
        cached = Llama.longest_token_prefix(self._llama.input_ids[: self._llama.n_tokens].tolist(), prompt[:-1])
        answer: list[int] = []

        def restrict(_: NDArray[np.intc], logits: NDArray[np.float32]) -> NDArray[np.float32]:
            if (token := looping_token(answer)) is not None:
                logits[token] -= LOOP_PENALTY
            if guide:
                guide.mask(logits)
            return logits

        self._llama.set_seed(secrets.randbits(31) if request.seed is None else request.seed % 2**31)
        temperature = DEFAULT_TEMPERATURE if request.temperature is None else request.temperature
        text, stopped = "", False
        for token in self._llama.generate(prompt, temp=temperature, logits_processor=LogitsProcessorList([restrict])):
            if stopped := token == self._llama.token_eos():
                break
            answer.append(token)
            if guide:
                guide.accept(token)
            text = self._tokenizer.decode_str(answer)
            if stops := [text.index(stop) for stop in request.stop_texts if stop in text]:
                text, stopped = text[: min(stops)], True
            if stopped or len(answer) == limit:
                break
        return Completion(
            text=text,
            finish_reason="stop" if stopped else "length",
            prompt_tokens=len(prompt),
            cached_tokens=cached,
            completion_tokens=len(answer),
        )

    def _prompt(self, request: ChatRequest) -> list[int]:
        messages = [message.for_template() for message in request.messages]
        text = self._template.render(messages=messages, add_generation_prompt=True)
        tokens = self._llama.tokenize(text.encode(), add_bos=False, special=True)
        if len(tokens) >= self._context_tokens:
            raise Refusal(
                f"The request ({len(tokens)} tokens) exceeds the context size ({self._context_tokens} tokens).",
                kind="exceed_context_size_error",
                n_prompt_tokens=len(tokens),
                n_ctx=self._context_tokens,
            )
        return tokens
