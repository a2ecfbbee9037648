"""The files that bench/cases/files.lua wrote, to the device."""

import os

from adapters import Library


def upload_table(peer, table):
    """A list column is its values and offsets."""
    arrays = []
    for column in table.columns:
        whole = column.combine_chunks()
        parts = (whole.values, whole.offsets) if hasattr(whole, "offsets") else (whole,)
        arrays += [peer.upload(part.to_numpy()) for part in parts]
    return arrays


def run(torch, cupy, sizes):
    import numpy

    def compare(peer, work, form, module, name, load):
        path = os.path.join(os.environ.get("BUILD", "build"), "bench", name)
        if api := Library(form, module, "cpu").api:
            peer.compare(work, lambda: lambda: load(api, path), form)

    # On the CPU the package only maps the file.
    if torch.on_gpu:
        compare(torch, "safetensors load", "safetensors", "safetensors.torch", f"{sizes.weights}.safetensors",
                lambda api, path: api.load_file(path, device=torch.device))
    for work, name in (("PNG load", "picture.png"), ("JPEG load", "picture.jpg")):
        compare(cupy, work, "Pillow", "PIL.Image", name, lambda api, path: cupy.upload(numpy.asarray(api.open(path))))
    compare(cupy, "CSV load", "pandas", "pandas", "numbers.csv",
            lambda api, path: [cupy.upload(column.to_numpy()) for _, column in api.read_csv(path).items()])
    compare(cupy, "CSV load, by pyarrow", "pyarrow", "pyarrow.csv", "numbers.csv",
            lambda api, path: upload_table(cupy, api.read_csv(path)))
    compare(cupy, "Parquet load", "pyarrow", "pyarrow.parquet", "events.parquet",
            lambda api, path: upload_table(cupy, api.read_table(path)))
