"""The work of bench/cases/llama.lua, in transformers, without the cost of `generate`."""

import functools
import statistics
import time

import measure
from adapters import Library

PROMPT, TOKENS = 32, 64
CONFIG = dict(
    vocab_size=49152, hidden_size=576, intermediate_size=1536, num_attention_heads=9,
    num_key_value_heads=3, rms_norm_eps=1e-5, rope_theta=100000.0, tie_word_embeddings=True,
)


class Decoder:
    """A model with random weights and a static cache, which counts the positions on the device."""

    def __init__(self, torch, transformers):
        self.api, self.device = torch.api, torch.device
        config = transformers.LlamaConfig(num_hidden_layers=30 if torch.on_gpu else 2, **CONFIG)
        with self.api.device(self.device):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=self.api.bfloat16)
        self.model = model.eval()
        self.cache = transformers.StaticCache(config=config, max_cache_len=PROMPT + TOKENS)
        self.steps = {
            mode: self.api.compile(self.read, mode=mode, dynamic=False)
            for mode in ("default", "reduce-overhead")
        }

    def read(self, ids):
        return self.model(ids, past_key_values=self.cache, use_cache=True).logits[0, -1].argmax()

    def seconds_a_token(self, mode):
        """Each token's id goes to the host and back."""
        step = self.steps[mode]
        self.cache.reset()
        # Not compiled, since that is where the cache fixes the addresses that a CUDA graph needs.
        token = self.read(self.api.arange(PROMPT, device=self.device)[None]).item()
        start = time.perf_counter()
        for _ in range(TOKENS):
            token = step(self.api.tensor([[token]], device=self.device)).item()
        return (time.perf_counter() - start) / TOKENS


# Later rounds do not compile again.
decoder_for = functools.cache(Decoder)


def run(torch, cupy, sizes):
    transformers = Library("transformers", "transformers", "cpu").api
    if not (transformers and torch.api):
        return

    def compare(work, form, mode):
        with torch.trying(work, form):
            times = [decoder_for(torch, transformers).seconds_a_token(mode) for _ in range(4)]
            measure.record(work, form, statistics.median(times[1:]))

    if torch.on_gpu:
        compare("Llama token", "torch.compile, graph", "reduce-overhead")
        if torch.api._dynamo.utils.counters["inductor"]["cudagraph_skips"]:
            measure.note("torch.compile did not put all of Llama in a CUDA graph.")
    compare("Llama token, peer without a graph", "torch.compile", "default")
