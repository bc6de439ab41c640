#!lua flags=no-writes
-- ARGV: one of Freshet's own keys, then keys that rules could match. Returns the commands that this user may not run,
-- of those that a gateway needs beyond a follower's.
local denied, listed = {}, {}
local function need(...)
  local command = ...
  local exists, allowed = pcall(redis.acl_check_cmd, ...)
  if not listed[command] and not (exists and allowed) then
    listed[command] = true
    denied[#denied + 1] = exists and command or command .. ' (undo its rename-command)'
  end
end

need('COMMAND')
need('INFO')
for _, key in ipairs(ARGV) do
  for _, command in ipairs({'GET', 'MGET', 'EXISTS', 'TYPE', 'HGETALL'}) do
    need(command, key)
  end
  need('SET', key, '')
  need('HSET', key, '', '')
  need('PEXPIRE', key, '1')
end
local own = ARGV[1]
for _, command in ipairs({'PEXPIRETIME', 'XLEN'}) do
  need(command, own)
end
for _, command in ipairs({'HGET', 'HMGET', 'HDEL', 'XDEL'}) do
  need(command, own, '')
end
for _, command in ipairs({'HINCRBY', 'XRANGE', 'XREVRANGE', 'XTRIM'}) do
  need(command, own, '', '')
end
need('XADD', own, '*', '', '')
return denied
