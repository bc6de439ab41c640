-- Scripts run inside Redis: Lua 5.1 with these globals, and none of their own.
std = "lua51"
read_globals = {"ARGV", "KEYS", "bit", "cjson", "cmsgpack", "redis", "struct"}
max_line_length = 120
