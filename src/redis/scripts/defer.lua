#!lua
-- KEYS: those of BacklogKeys. ARGV: this server's run, a new generation, and the most bytes; then for each request its
-- number of writes, and each key and its write. Returns for each request its first id, or nil if there is no room.
local state, stream, overlay = unpack(KEYS)
local format, run, generation, bytes = unpack(redis.call('HMGET', state, 'format', 'run', 'generation', 'bytes'))
if format and format ~= '1' then
  return redis.error_reply('ERR the write-behind backlog is of a later release. Upgrade Freshet.')
end
-- Ids rise only within one stream on one server.
if run ~= ARGV[1] or redis.call('EXISTS', stream) == 0 then
  generation = ARGV[2]
  redis.call('HSET', state, 'format', 1, 'run', ARGV[1], 'generation', generation)
end
local call, words = redis.call, ARGV
local ids, shown, requests, filled = {}, {}, 0, 0
local added, room, at, total = 0, ARGV[3] - (bytes or 0), 4, #ARGV
while at <= total do
  local last, size, first = at + 2 * words[at], 0, false
  for index = at + 1, last do
    size = size + #words[index] + 64
  end
  if added + size <= room then
    added = added + size
    for index = at + 1, last, 2 do
      local key, write = words[index], words[index + 1]
      local id = call('XADD', stream, '*', 'g', generation, 'k', key, 'w', write)
      shown[filled + 1], shown[filled + 2] = key, id .. ' ' .. write
      first, filled = first or id, filled + 2
    end
  end
  requests, at = requests + 1, last + 1
  ids[requests] = first
end
-- A call costs more than a field does, but Lua's stack limits its arguments.
for from = 1, filled, 256 do
  call('HSET', overlay, unpack(shown, from, math.min(from + 255, filled)))
end
redis.call('HINCRBY', state, 'bytes', added)
return ids
