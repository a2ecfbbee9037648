"""Prints what transformers makes of HuggingFaceTB/SmolLM2-135M-Instruct, and of some tiny Llamas.

    python3 spec/oracle/llama.py FOLDER > spec/oracle/llama.json

The folder holds config.json, model.safetensors and tokenizer.json. Ids count from 0.
`texts` are strings with their tokens. `prompts` add the greedy `continuation` in bfloat16, its
`completion` as text, and for each of its steps the `logits` in float32, as lists of [id, logit].
`variants` have a tiny model's config.json, its weights' shapes, and its `logits` after `tokens`.
"""

import copy
import json
import sys

import torch
import transformers

TEXTS = [
    "",
    " ",
    "Hello, world!",
    " The quick brown fox jumps over the lazy dog.",
    "I'm sure they've said it's what we'll do, but you're not, he'd go and I don't.",
    "I'M SURE IT'S 'quoted', o'clock and rock'n'roll ''s",
    "“It’s ‘fine’,” she said — twice…",
    "café naïve Ångström Straße São Tomé",
    "cafe\u0301 nai\u0308ve A\u030angstro\u0308m",
    "Tiếng Việt, Łódź, İstanbul",
    "I love 🍕 and 🎉🎉!",
    "👩\u200d👩\u200d👧 👍🏽 🇯🇵 ❤\ufe0f",
    "你好，世界。",
    "日本語のテキスト\u3000한국어",
    "Καλημέρα, κόσμε",
    "Привет, мир! Ёж",
    "العدد ١٢٣٤ و ۵۶ 7",
    "नमस्ते १२३ สวัสดี",
    "x² + ½ = Ⅳ, 3.14159 and 1,000,000 in 2024AD",
    "one  two   three    four",
    "   leading and trailing   ",
    "a\tb\t\tc \t d",
    "line\nline\n\nparagraph\n\n\n end\n",
    "Windows\r\nlines\r\n\r\nend",
    "10\u00a0km \u00a0\u00a0far\u202f! thin\u2009space",
    "a \u0085b \u2028c \u180e's \u200bd \ufeffe \x1c's",
    "\x00\x01\x7f soft\u00adhyphen",
    "first<|endoftext|>second",
    "<|endoftext|> spaced  <|endoftext|><|endoftext|>\n<|endoftext",
    "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n",
    "### Title #### #hashtag",
    "for i = 1, #t do snake_case[i] = t[i] ~= nil end -- https://example.com/?q=1&r=%20",
    "a" * 33 + " " + "=" * 70,
]
PROMPTS = [
    "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n",
    "January, February, March, April,",
    "Zoë ate crème brûlée 🍮 in São Paulo. I repeat: Zoë ate",
]
STEPS = 10
MARGIN = 1.5  # with a closer second, rounding could change the continuation

TINY = dict(
    model_type="llama", vocab_size=12, hidden_size=32, intermediate_size=24, num_hidden_layers=2,
    num_attention_heads=4,
)
LLAMA3 = dict(
    rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0,
    original_max_position_embeddings=64,
)
VARIANTS = {
    "defaults": {},
    "grouped heads and a tied output": dict(
        num_key_value_heads=2, tie_word_embeddings=True, rope_theta=100, rope_scaling=None,
        rms_norm_eps=0.01,
    ),
    "head_dim and rope_parameters": dict(
        head_dim=6, num_key_value_heads=1, rope_parameters=dict(rope_type="default", rope_theta=50)
    ),
    "Llama 3's rope_scaling": dict(rope_theta=500.0, rope_scaling=LLAMA3),
    "Llama 3's rope_parameters": dict(rope_parameters=dict(LLAMA3, rope_theta=200.0)),
}


def record_prompt(text):
    tokens = tokenizer.encode(text)
    fixed = [i * (exact.config.vocab_size - 1) // 4 for i in range(5)]
    continuation, logits = [], []
    while len(continuation) < STEPS and exact.config.eos_token_id not in continuation:
        ids = torch.tensor([tokens + continuation])
        scores = exact(ids).logits[0, -1]
        best = scores.topk(3).indices.tolist()
        if scores[best[0]] - scores[best[1]] < MARGIN:
            break
        logits.append([[i, round(scores[i].item(), 4)] for i in best + fixed])
        continuation.append(rounded(ids).logits[0, -1].argmax().item())
    assert len(continuation) >= 4, f"a near tie after {text!r}"
    completion = tokenizer.decode(continuation, skip_special_tokens=True)
    assert "\ufffd" not in completion, f"half a character after {text!r}"
    return dict(
        text=text, tokens=tokens, continuation=continuation, completion=completion, logits=logits
    )


def tiny_weight(name, shape):
    """As in spec/project/llama_spec.lua. Both kinds of half hold these values exactly."""
    i = torch.arange(shape.numel()) + sum(name.encode())
    values = (i * i * i % 8191 % 65 - 32) / 64
    return values.reshape(shape) + (len(shape) == 1)


def record_variant(name, settings):
    config, tokens = TINY | settings, [3, 0, 11, 7, 7, 5, 1, 9]
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig.from_dict(copy.deepcopy(config)))
    shapes = {}
    for key, weight in model.named_parameters():
        shapes[key] = weight.copy_(tiny_weight(key, weight.shape)).shape
    logits = [round(x, 5) for x in model(torch.tensor([tokens])).logits[0, -1].tolist()]
    return dict(name=name, config=config, shapes=shapes, tokens=tokens, logits=logits)


def lines(records):
    return "[\n" + ",\n".join(json.dumps(r, separators=(",", ":")) for r in records) + "\n]"


torch.set_grad_enabled(False)
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=sys.argv[1] + "/tokenizer.json")
exact, rounded = (
    transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=dtype)
    for dtype in (torch.float32, torch.bfloat16)
)
sections = {
    "versions": json.dumps(dict(transformers=transformers.__version__, torch=torch.__version__)),
    "texts": lines({"text": text, "tokens": tokenizer.encode(text)} for text in TEXTS),
    "prompts": lines(map(record_prompt, PROMPTS)),
    "variants": lines(record_variant(*item) for item in VARIANTS.items()),
}
print("{" + ",\n".join(f'"{name}":{text}' for name, text in sections.items()) + "}")
