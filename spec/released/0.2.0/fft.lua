local cuda = require "cuda"
local pin, _, _, roughly = ...
local fft = cuda.fft

local v, m = cuda.array { 1, 4, -2, 3, 0 }, cuda.array { { 1, 2, 0, -1 }, { 3, 5, 2, 2 } }
local z = cuda.array { 2, { re = 1, im = -3 }, -1 }
for _, name in ipairs { "fft", "ifft", "rfft", "irfft", "hfft", "ihfft" } do
  local a = (name == "rfft" or name == "ihfft") and v or z
  local single = a:astype(a == z and "complex64" or "float16")
  roughly(name, fft[name](a), fft[name](single), fft[name](m, { axis = 1 }))
  roughly(name .. " n", fft[name](a, { n = 3 }), fft[name](a, { n = 7 }))
  for _, norm in ipairs { "backward", "forward", "ortho" } do
    roughly(name .. " " .. norm, fft[name](a, { norm = norm }))
  end
end
for _, name in ipairs { "fftn", "ifftn", "rfftn", "irfftn" } do
  local a = name == "irfftn" and fft.rfftn(m) or m
  roughly(name, fft[name](a), fft[name](a, { s = { 4 } }))
  roughly(name .. " options", fft[name](a, { s = { 2, -1 }, axes = { 1, 2 }, norm = "ortho" }))
end
roughly("in a graph", cuda.graph(function() return fft.irfft(fft.rfft(v), { n = 5 }) end)())
pin("inputs stay", v, z, m)
roughly("fftfreq", fft.fftfreq(5), fft.fftfreq(4, "float32", { d = 0.5 }))
roughly("rfftfreq", fft.rfftfreq(5), fft.rfftfreq(4, "float32", { d = 0.5 }))
pin("fftshift", fft.fftshift(v), fft.fftshift(m), fft.fftshift(m, 2))
pin("ifftshift", fft.ifftshift(v), fft.ifftshift(m, { 1 }))
