-- wrk's script. It sends the requests of a file in turn, checks each reply, and prints JSON.
--   wrk ... -s load.lua URL -- FILE EXPECTED
-- The file holds whole HTTP requests, each ended by a NUL. A reply must hold the text EXPECTED, and
-- if that is "memo-", the number after it must be the reply's own id. If it is "401", a reply
-- must have that status instead.

local threads, requests, turn, expected = {}, {}, 0, nil
wrong, example = 0, ""

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for request in file:read("*a"):gmatch("(%Z+)%z") do
    table.insert(requests, request)
  end
  expected = args[2]
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

local function is_right(status, body)
  if expected == "401" then
    return status == 401
  end
  if status ~= 200 or not body:find(expected, 1, true) or body:find('"isError":true', 1, true) then
    return false
  end
  return expected ~= "memo-" or body:match('"id":(%d+)') == body:match("memo%-(%d+)")
end

function response(status, _, body)
  if not is_right(status, body or "") then
    wrong, example = wrong + 1, status .. " " .. (body or ""):sub(1, 300)
  end
end

function done(summary, latency)
  local errors, faults = summary.errors, 0
  for _, thread in ipairs(threads) do
    faults = faults + thread:get("wrong")
    io.stderr:write(thread:get("example"))
  end
  faults = faults + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format(
    '{"calls": %d, "seconds": %f, "faults": %d, "p50": %d, "p99": %d, "longest": %d}',
    summary.requests, summary.duration / 1e6, faults,
    latency:percentile(50), latency:percentile(99), latency.max))
end
