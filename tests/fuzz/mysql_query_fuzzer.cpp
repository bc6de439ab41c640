#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "mysql/made_up_objects.h"

// The input is the SQL of a rule, after a byte that chooses the server and its sql_mode. Whatever it is, something must
// be derived from it. If that may be cached, then putting the query in parentheses must lose no table.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using freshet::mysql::Flavour;
  if (size == 0) return 0;
  static freshet::support::MadeUpObjects objects;
  const freshet::mysql::analysis::Syntax syntax{.flavour = (data[0] & 1) == 0 ? Flavour::mysql : Flavour::mariadb,
                                                .version = 80402,
                                                .ansi_quotes = (data[0] & 2) != 0,
                                                .pipes_concatenate = (data[0] & 4) != 0,
                                                .oracle = (data[0] & 8) != 0};
  const std::string sql(reinterpret_cast<const char*>(data) + 1, size - 1);
  try {
    const freshet::db::Derivation plain = objects.derive(sql, syntax);
    if (!plain.problem.empty()) return 0;
    const freshet::db::Derivation enclosed = objects.derive("(" + sql + "\n)", syntax);
    if (enclosed.problem.empty() && !std::ranges::includes(enclosed.read, plain.read)) std::abort();
  } catch (const freshet::ConfigError&) {
    // No config can hold it.
    return 0;
  }
  return 0;
}
