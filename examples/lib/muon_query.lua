-- Which events have two muons of opposite charge whose mass is near the Z boson's?

---@param muons table jagged `pt`, `eta`, `phi` and `charge`, with a row for each event
---@return cuda.Array mask
return function(muons)
  local first, second = muons.pt:combinations()
  local function both(field)
    return field:take_along_axis(first), field:take_along_axis(second)
  end
  local pt1, pt2 = both(muons.pt)
  local eta1, eta2 = both(muons.eta)
  local phi1, phi2 = both(muons.phi)
  local charge1, charge2 = both(muons.charge)
  -- A muon's own mass is too small to matter.
  local mass = (2 * pt1 * pt2 * ((eta1 - eta2):cosh() - (phi1 - phi2):cos())):sqrt()
  return (charge1:ne(charge2) & mass:ge(60) & mass:le(120)):any(2)
end
