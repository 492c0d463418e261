-- Voters for wrk. Each takes a ballot, then casts whichever one the last answer gave, until none is left.
-- Arguments: the board's slug, then the secret of one invitation for each voter, if the board needs them.
local ballots, keys, api = {}, {}, nil
local threads = {}
counted, wasted = 0, 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  api = "/api/boards/" .. args[1]
  for i = 2, #args do table.insert(keys, args[i]) end
end

function request()
  local ballot = table.remove(ballots)
  if not ballot then
    local key = table.remove(keys)
    return wrk.format("GET", api .. "/ballot" .. (key and "?key=" .. key or ""))
  end
  local choice = math.random() < 0.5 and "left" or "right"
  local body = '{"ballot":"' .. ballot .. '","choice":"' .. choice .. '"}'
  return wrk.format("POST", api .. "/votes", {["Content-Type"] = "application/json"}, body)
end

function response(status, headers, body)
  if body:find('"counted":true', 1, true) then
    counted = counted + 1
  elseif status ~= 200 or body:find('"counted":false', 1, true) then
    wasted = wasted + 1
  end
  ballots[#ballots + 1] = body:match('"ballot":"([^"]+)"')
end

function done() io.write(("Counted %d, wasted %d\n"):format(threads[1]:get("counted"), threads[1]:get("wasted"))) end
