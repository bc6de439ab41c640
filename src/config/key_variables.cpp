#include "config/key_variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "rules/keys/key_spelling.h"

namespace freshet::config {
namespace {

std::string_view key_variable_value(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) {
    throw ConfigError(
        fmt::format("the environment variable {0} is not set. Set it, as in: export {0}=... For a dollar sign and then "
                    "the column {0}, write ${{ {0} }}.",
                    name));
  }
  if (one_line(value) != value) {
    throw ConfigError(
        fmt::format("the environment variable {} has a line break or another control character. Remove that.", name));
  }
  return value;
}

}  // namespace

ExpandedKey expand_key(std::string_view text, const std::vector<std::string>& parameters) {
  std::string expanded;
  std::vector<std::string> variables;
  std::string empty;  ///< One of those.
  // What is longer is refused anyway.
  while (!text.empty() && expanded.size() <= rules::KeyTemplate::kMaxBytes) {
    const std::size_t close = text.find('}');
    const std::string name(text.starts_with("${") && close != text.npos ? text.substr(2, close - 2) : "");
    if (rules::is_variable_in_key(name) && std::ranges::count(parameters, name) == 0) {
      const std::string_view value = key_variable_value(name);
      if (value.empty()) empty = name;
      expanded += rules::literal_in_key(value);
      variables.push_back(name);
      text.remove_prefix(close + 1);
      continue;
    }
    // A placeholder is passed over whole, so that no value becomes a part of its name.
    const std::size_t size = text.starts_with("{{") ? 2 : text.front() == '{' ? std::min(close, text.size()) : 1;
    expanded += text.substr(0, size);
    text.remove_prefix(size);
  }
  if (!empty.empty() && expanded.empty())
    throw ConfigError(fmt::format("the environment variable {} is empty, and so is the key. Set it.", empty));
  ExpandedKey result{rules::KeyTemplate(expanded), std::move(variables)};
  if (!empty.empty() && !rules::has_a_word(result.key.parts())) {
    throw ConfigError(fmt::format(
        "the environment variable {} is empty, so the rule would delete keys with any prefix. Set it to the prefix.",
        empty));
  }
  return result;
}

}  // namespace freshet::config
