"""Prints what PyTorch makes of timm/resnet18.a1_in1k and sentence-transformers/all-MiniLM-L6-v2.

    python3 spec/oracle/models.py MODELS > spec/oracle/models.json

MODELS is the folder that `make models` fills. `pictures` have a size, the five best `classes` from 1,
and their `logits`. `texts` have their `tokens` from 0, and every 16th value of their `embedding`.
"""

import json
import sys

import safetensors.torch
import timm
import tokenizers
import torch
import transformers

with open(__file__.replace("models.py", "llama.json")) as recorded:
    TEXTS = [case["text"] for case in json.load(recorded)["texts"]]
TEXTS += ["A kitten sleeps.", "How do I install the module?", "x" * 101 + " and " + "y" * 100, "word " * 300]


def record_picture(height, width):
    """Rings and stripes, as in spec/model/resnet.lua."""
    y, x, colour = torch.meshgrid(*(torch.arange(1, n + 1) for n in (height, width, 3)), indexing="ij")
    pixels = ((x * x + y * y) // (40 * colour) + x * y // 50) % 256
    planes = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    # Whole planes are resized, since the pixels beside the middle square count for its edge.
    scale = 224 / min(height, width)
    size = round(height * scale), round(width * scale)
    planes = torch.nn.functional.interpolate(planes.permute(2, 0, 1)[None], size, mode="bilinear", antialias=True)
    top, left = ((n - 224) // 2 for n in size)
    logits, classes = resnet(planes[..., top:top + 224, left:left + 224])[0].topk(5)
    return dict(height=height, width=width, classes=(classes + 1).tolist(), logits=rounded(logits))


def record_text(text):
    tokens = tokenizer.encode(text).ids
    mean = bert(torch.tensor([tokens])).last_hidden_state[0].mean(0)
    return dict(text=text, tokens=tokens, embedding=rounded((mean / mean.norm())[::16]))


def rounded(values):
    return [round(x, 5) for x in values.tolist()]


def lines(records):
    return "[\n" + ",\n".join(json.dumps(r, separators=(",", ":")) for r in records) + "\n]"


torch.set_grad_enabled(False)
resnet = timm.create_model("resnet18").eval()
resnet.load_state_dict(safetensors.torch.load_file(sys.argv[1] + "/timm/resnet18.a1_in1k/model.safetensors"))
folder = sys.argv[1] + "/sentence-transformers/all-MiniLM-L6-v2"
bert, tokenizer = transformers.AutoModel.from_pretrained(folder), tokenizers.Tokenizer.from_file(folder + "/tokenizer.json")
tokenizer.no_padding()
tokenizer.no_truncation()
sections = {
    "versions": json.dumps({module.__name__: module.__version__ for module in (torch, timm, transformers)}),
    "pictures": lines(record_picture(*size) for size in ((224, 224), (448, 672), (168, 112))),
    "texts": lines(map(record_text, TEXTS)),
}
print("{" + ",\n".join(f'"{name}":{text}' for name, text in sections.items()) + "}")
