"""The work of bench/cases/gpt2.lua, in transformers, without the cost of `generate`."""

import statistics
import time

import measure
from adapters import Library

PROMPT, TOKENS = 32, 64


def seconds_a_token(torch, model, step, cache):
    """`step` reads the tokens after the prompt. Each one's id goes to the host and back."""
    tensor = lambda values: torch.api.tensor(values, device=torch.device)
    prompt = list(range(PROMPT))
    logits = model(tensor([prompt]), past_key_values=cache, cache_position=tensor(prompt)).logits
    token = logits[0, -1].argmax().item()
    places = tensor(list(range(PROMPT, PROMPT + TOKENS))).split(1)
    start = time.perf_counter()
    for place in places:
        logits = step(tensor([[token]]), past_key_values=cache, cache_position=place).logits
        token = logits[0, -1].argmax().item()
    return (time.perf_counter() - start) / TOKENS


def run(torch, cupy, sizes):
    api = Library("transformers", "transformers", "cpu").api
    if not (api and torch.api):
        return
    config = api.GPT2Config(n_layer=12 if torch.on_gpu else 1)
    with torch.api.device(torch.device):
        model = api.GPT2LMHeadModel(config).eval()

    def compare(work, form, step, fresh_cache):
        with torch.trying(work, form):
            times = [seconds_a_token(torch, model, step, fresh_cache()) for _ in range(4)]
            measure.record(work, form, statistics.median(times[1:]))

    compare("GPT-2 token", "transformers", model, lambda: api.DynamicCache(config=config))
    if torch.on_gpu:
        static = api.StaticCache(config=config, max_cache_len=PROMPT + TOKENS)
        compiled = torch.api.compile(model, mode="reduce-overhead")
        compare("GPT-2 token, peer compiled", "static cache", compiled, lambda: static.reset() or static)
