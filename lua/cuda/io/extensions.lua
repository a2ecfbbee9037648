-- The extensions that name a format. Those that could mean anything, such as .bin, .dat, .ckpt and
-- .tmp, are not among them.
local extensions = {}

local FOREIGN = [[
  apng jp2 jxl gif bmp tif tiff webp avif heic heif ico tga exr hdr psd dds
  pbm pgm ppm pnm pam pfm svg eps ps pdf dcm nii nrrd mha mhd mrc fits fit
  wav flac ogg opus mp3 m4a aac aif aiff mp4 avi mov mkv webm mpg mpeg
  txt text md json jsonl ndjson geojson yaml yml toml ini xml html htm tex lua py
  xls xlsx xlsm xlsb ods doc docx ppt pptx rtf
  arrow arrows feather ipc orc avro msgpack cbor bson sql sqlite sqlite3 db duckdb
  h5 hdf hdf4 hdf5 he5 h5ad nc nc4 netcdf cdf grib grib2 zarr root mat mtx rds rda rdata jld jld2
  dta sav sas7bdat arff libsvm ply stl obj pcd las laz gltf glb vtk vti vtu
  pt pth pt2 t7 pkl pickle joblib onnx pb tflite tfrecord tfrecords keras gguf ggml caffemodel
  zip gz gzip tgz bz2 xz lz4 lzma zst zstd 7z rar tar
]]

local OWN = {
  npz = "npz", safetensors = "safetensors", parquet = "parquet", parq = "parquet", pq = "parquet",
  csv = "csv", tsv = "csv", tab = "csv", psv = "csv", png = "png", jpg = "jpeg", jpeg = "jpeg",
  jpe = "jpeg", jfif = "jpeg",
}

extensions.SEPARATORS = { tsv = "\t", tab = "\t", psv = "|" }

local is_foreign = {}
for extension in FOREIGN:gmatch "%S+" do
  is_foreign[extension] = true
end

---@param path string
---@return string extension in lower case, or ""
---@return string? format that the module writes under it, unless it names another
function extensions.of(path)
  local extension = (path:match "%.(%w+)%s*$" or ""):lower()
  return extension, OWN[extension] or not is_foreign[extension] and "npy" or nil
end

return extensions
