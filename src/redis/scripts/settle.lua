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

local count, bytes, keys, last_of = 0, 0, {}, {}
local entries, generation, refused = redis.call('XRANGE', stream, ARGV[4], ARGV[2]), ARGV[1], ARGV[3] ~= '' and ARGV[2]
for at = 1, #entries do
  local id, fields = entries[at][1], entries[at][2]
  local key, write = fields[4], fields[6]
  if fields[2] ~= generation then
    break
  end
  if not kept[id] then
    if not last_of[key] then
      keys[#keys + 1] = key
    end
    last_of[key], count = id, count + 1
    if id == refused then
      local since = generation .. ' ' .. gaps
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
  end
end

-- An overlay stays if it shows a later write. A call costs more than a field does, but its values are all in memory.
for from = 1, #keys, 64 do
  local shown, gone = redis.call('HMGET', overlay, unpack(keys, from, math.min(from + 63, #keys))), {}
  for at = 1, #shown do
    local key = keys[from + at - 1]
    if shown[at] and shown[at]:match('^%S+') == last_of[key] then
      gone[#gone + 1] = key
    end
  end
  if #gone > 0 then
    redis.call('HDEL', overlay, unpack(gone))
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
