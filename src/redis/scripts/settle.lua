#!lua flags=allow-oom
-- KEYS: those of BacklogKeys. ARGV: a generation, the last id to remove, why SQL refused that entry or nothing, the
-- first id to remove, and those in between that stay.
local state, stream, overlay, dead, latest = unpack(KEYS)
local has_letters = ARGV[3] ~= '' or redis.call('XLEN', dead) > 0
-- A flusher that does not keep `latest` shows as a gap: the stream has lost more entries than this script took from it.
local removed, gaps = 0, 0
if has_letters then
  local info = redis.pcall('XINFO', 'STREAM', stream)
  for at = 1, #info, 2 do
    info[info[at]] = info[at + 1]
  end
  removed = info['entries-added'] and info['entries-added'] - info.length
  local known = redis.call('HMGET', state, 'removed', 'gaps')
  gaps = (known[2] or 0) + (removed and removed ~= tonumber(known[1]) and 1 or 0)
end
local kept = {}
for at = 5, #ARGV do
  kept[ARGV[at]] = true
end
local is_front = ARGV[4] == '0-0' and #ARGV == 4

local count, bytes = 0, 0
local function remove(id, key, write)
  if (redis.call('HGET', overlay, key) or ''):sub(1, #id + 1) == id .. ' ' then
    redis.call('HDEL', overlay, key)
  end
  if id == ARGV[2] and ARGV[3] ~= '' then
    local since = ARGV[1] .. ' ' .. gaps
    local letter = redis.call('XADD', dead, '*', 'id', id, 'k', key, 'w', write, 'why', ARGV[3], 'since', since)
    redis.call('HSET', latest, key, letter)
  else
    bytes = bytes - #key - #write - 128
    if has_letters then
      redis.call('HDEL', latest, key)
    end
  end
  if not is_front then
    redis.call('XDEL', stream, id)
  end
  count = count + 1
end

for _, entry in ipairs(redis.call('XRANGE', stream, ARGV[4], ARGV[2])) do
  local id, _, generation, _, key, _, write = entry[1], unpack(entry[2])
  if generation ~= ARGV[1] then
    break
  end
  if not kept[id] then
    remove(id, key, write)
  end
end
if count > 0 then
  if is_front then
    redis.call('XTRIM', stream, 'MAXLEN', redis.call('XLEN', stream) - count)
  end
  redis.call('HINCRBY', state, 'bytes', bytes)
  if has_letters and removed then
    redis.call('HSET', state, 'removed', removed + count, 'gaps', gaps)
  end
end
