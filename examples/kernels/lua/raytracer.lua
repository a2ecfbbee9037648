-- Trace mirrored spheres on a chequered floor. The kernel is ordinary Lua, with one call a pixel.
--
--   lua5.4 raytracer.lua [spheres.png [width]]
local cuda = require "cuda"

local width = math.tointeger(tonumber(arg[2] or 800))
assert(width and width >= 4, "the width must be a whole number, 4 or more")
local height = width * 3 // 4

local BOUNCES, NEAREST = 4, 1e-4
local SUN = { x = -0.48, y = 0.8, z = -0.36 }
-- x, y, z, the radius, and how much of the light each one mirrors. The last is the floor.
local SCENE = {
  { 0, 1, 6, 1, 0.7 }, { -2, 0.7, 5, 0.7, 0.1 }, { 1.6, 0.5, 4.4, 0.5, 0.3 },
  { 0, -1000, 0, 1000, 0.2 },
}

-- Gives the brightness of each pixel. `spheres` may be an array or nested tables.
local function camera_on(spheres)
  -- The first sphere that a ray meets, or 0, and how far away that is.
  local function cast(x, y, z, dx, dy, dz)
    local hit, distance = 0, math.huge
    for s = 1, #spheres do
      local sphere = spheres[s]
      local cx, cy, cz = sphere[1] - x, sphere[2] - y, sphere[3] - z
      local along = cx * dx + cy * dy + cz * dz
      local t = along - math.sqrt(along ^ 2 + sphere[4] ^ 2 - (cx ^ 2 + cy ^ 2 + cz ^ 2))
      if t > NEAREST and t < distance then -- a miss makes t NaN
        hit, distance = s, t
      end
    end
    return hit, distance
  end

  return function(row, column)
    local u, v = (column - width / 2) / width, (height * 0.4 - row) / width
    local length = math.sqrt(u * u + v * v + 1)
    local x, y, z, dx, dy, dz = 0.0, 1.4, 0.0, u / length, v / length, 1 / length
    local light, share = 0.0, 1.0
    for _ = 1, BOUNCES do
      local hit, t = cast(x, y, z, dx, dy, dz)
      if hit == 0 then
        return light + share * (0.35 - 0.3 * dy)
      end
      x, y, z = x + t * dx, y + t * dy, z + t * dz
      local sphere = spheres[hit]
      local radius, mirrors = sphere[4], sphere[5]
      local nx, ny, nz = (x - sphere[1]) / radius, (y - sphere[2]) / radius,
        (z - sphere[3]) / radius
      local sunlit = cast(x, y, z, SUN.x, SUN.y, SUN.z) == 0
      local facing = sunlit and math.max(0.0, nx * SUN.x + ny * SUN.y + nz * SUN.z) or 0
      local paint = hit == #spheres and (x // 1 + z // 1) % 2 == 0 and 0.5 or 1
      light, share = light + share * (1 - mirrors) * paint * (0.15 + 0.85 * facing), share * mirrors
      local twice = 2 * (dx * nx + dy * ny + dz * nz)
      dx, dy, dz = dx - twice * nx, dy - twice * ny, dz - twice * nz
    end
    return light
  end
end

local image, trace = cuda.alloc { height, width }, camera_on(cuda.array(SCENE))
cuda.parallel_for(image.shape, function(row, column)
  image[row][column] = trace(row, column)
end)
local path = arg[1] or "spheres.png"
assert(cuda.save(path, image, { low = 0, high = 1 }))
print("Wrote " .. path)

-- One line of the picture again, in plain Lua.
local line, plain = height // 2, camera_on(SCENE)
for column, drawn in ipairs(image[line]:totable()) do
  assert(drawn == plain(line, column))
end
