"""Prints what transformers makes of some texts with distilbert/distilgpt2, in float32 on the CPU.

    python3 spec/oracle/gpt2.py FOLDER > spec/oracle/gpt2.json

The folder holds config.json, model.safetensors, vocab.json and merges.txt. Ids count from 0.
`texts` are strings with their tokens. `prompts` add the greedy `continuation`, its text, and
`logits`: lists of [id, logit] after the prompt and after each of the next 3 tokens, each with the
5 best ids, best first, and then 20 fixed ones.
"""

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
    "### Title #### #hashtag",
    "for i = 1, #t do snake_case[i] = t[i] ~= nil end -- https://example.com/?q=1&r=%20",
    "a" * 33 + " " + "=" * 70,
]
PROMPTS = [
    "The best way to learn a new language is",
    "At the café in São Paulo, Zoë ordered a crème brûlée and",
    "After the pizza 🍕 and the party 🎉, the children went to the",
    "The",
    "The lighthouse stood at the end of a long, narrow road, and in winter the sea often covered "
    "it. The keeper, who had lived there for 31 years, didn't mind: he had books, a radio and a "
    "cat. One morning in March, he looked out of the window and saw",
]
STEPS = 16
MARGIN = 0.01  # with a closer second, rounding could change the continuation


def record(text):
    tokens = tokenizer.encode(text)
    fixed = [i * (model.config.vocab_size - 1) // 19 for i in range(20)]
    continuation, logits = [], []
    for step in range(STEPS):
        scores = model(torch.tensor([tokens + continuation])).logits[0, -1]
        best = scores.topk(5).indices.tolist()
        assert scores[best[0]] - scores[best[1]] > MARGIN, f"a near tie after {text!r}"
        if step < 4:
            logits.append([[i, round(scores[i].item(), 5)] for i in best + fixed])
        continuation.append(best[0])
    completion = tokenizer.decode(continuation, clean_up_tokenization_spaces=False)
    assert "\ufffd" not in completion, f"half a character after {text!r}"
    return dict(
        text=text, tokens=tokens, continuation=continuation, completion=completion, logits=logits
    )


def lines(records):
    return "[\n" + ",\n".join(json.dumps(r, separators=(",", ":")) for r in records) + "\n]"


torch.set_grad_enabled(False)
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1]).float().eval()
versions = {"transformers": transformers.__version__, "torch": str(torch.__version__)}
texts = lines({"text": text, "tokens": tokenizer.encode(text)} for text in TEXTS)
prompts = lines(record(text) for text in PROMPTS)
print(f'{{"versions":{json.dumps(versions)},\n"texts":{texts},\n"prompts":{prompts}}}')
