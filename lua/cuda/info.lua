-- What a bug report needs.
local core = require "cuda.core"
local define = require "cuda.internal.define"

core.public._VERSION = "lua-cuda 0.3.0"

---@param device cuda.Device
---@return string
local function device_line(device)
  local capability = device.capability and ", compute capability " .. device.capability or ""
  local gibibytes = device.memory / 2 ^ 30
  return ("device %s: %s, %.1f GiB%s"):format(device.name, device.model, gibibytes, capability)
end

-- Raises nothing, since it is most wanted when something is wrong.
define.plain("cuda.info()", function()
  local title = ("%s, for %s"):format(core.public._VERSION, _VERSION)
  local lines = { title, (core.report():gsub("\n$", "")) }
  lines[#lines + 1] = "zlib: " .. (core.zlib_problem() or "found")
  local listed, devices = pcall(core.public.devices)
  if listed then
    for _, device in ipairs(devices) do
      lines[#lines + 1] = device_line(device)
    end
  else
    lines[#lines + 1] = "devices: " .. devices
  end
  local opened, device = pcall(core.public.device)
  lines[#lines + 1] = opened and "new arrays go to: " .. device
    or "no default device: " .. device:gsub("^.-:%d+: ", "")
  return table.concat(lines, "\n")
end)
