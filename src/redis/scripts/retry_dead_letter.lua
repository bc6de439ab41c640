#!lua
-- KEYS: those of BacklogKeys. ARGV: a dead letter's id, this server's run, a new generation, and 1 to queue the write
-- even if it is unknown whether a later one has superseded it. Returns the name of a Retry.
local state, stream, overlay, dead, latest = unpack(KEYS)
local letter = redis.call('XRANGE', dead, ARGV[1], ARGV[1])[1]
if not letter then
  return 'gone'
end
-- Only a letter with `since` was put in `latest`.
local key, write, since = letter[2][4], letter[2][6], letter[2][10]
local last = redis.call('HGET', latest, key)
if redis.call('HGET', overlay, key) or ((since or last) and last ~= ARGV[1]) then
  return 'superseded'
end
local run, generation, removed, gaps = unpack(redis.call('HMGET', state, 'run', 'generation', 'removed', 'gaps'))
if run ~= ARGV[2] or redis.call('EXISTS', stream) == 0 then
  generation = ARGV[3]
end
-- Another server process may have forgotten a write that SQL has. For the gaps, see settle.lua.
local info = redis.pcall('XINFO', 'STREAM', stream)
for at = 1, #info, 2 do
  info[info[at]] = info[at + 1]
end
local has_gap = info['entries-added'] and info['entries-added'] - info.length ~= tonumber(removed)
if ARGV[4] ~= '1' and (has_gap or since ~= generation .. ' ' .. (gaps or 0)) then
  return 'unknown'
end
redis.call('HSET', state, 'format', 1, 'run', ARGV[2], 'generation', generation)
local id = redis.call('XADD', stream, '*', 'g', generation, 'k', key, 'w', write)
redis.call('HSET', overlay, key, id .. ' ' .. write)
redis.call('XDEL', dead, ARGV[1])
redis.call('HDEL', latest, key)
return 'queued'
