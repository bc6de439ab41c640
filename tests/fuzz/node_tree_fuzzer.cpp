#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "postgres/analysis/node_tree.h"

// The input is a parse tree as PostgreSQL prints it. It is refused, or has no more nodes than it has braces.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  std::ptrdiff_t nodes = 0;
  try {
    freshet::postgres::parse_node_tree(input).each_node([&nodes](const freshet::postgres::Node&) { ++nodes; });
  } catch (const freshet::FormatError&) {
    return 0;
  }
  if (nodes > std::ranges::count(input, '{') || nodes > std::ranges::count(input, '}')) std::abort();
  return 0;
}
