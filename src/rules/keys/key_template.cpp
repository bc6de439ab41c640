#include "rules/keys/key_template.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/guard.h"

namespace freshet::rules {

KeyTemplate::KeyTemplate(std::string_view text) : text_(text) {
  if (text.empty()) throw ConfigError(R"(the key is empty. Write one such as "item:{id}".)");
  if (text.size() > kMaxBytes) throw ConfigError(fmt::format("the key is over {} bytes long. Shorten it.", kMaxBytes));
  if (model::is_own_key(text)) {
    throw ConfigError(R"(keys that begin with "freshet:" are Freshet's own. Choose another prefix.)");
  }
  std::size_t holes = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (doubled || (rest.front() != '{' && rest.front() != '}')) {
      if (parts_.empty() || parts_.back().kind != Part::Kind::literal) parts_.emplace_back();
      parts_.back().text += rest.front();
      rest.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    if (rest.front() == '}') throw ConfigError("the key has a } that closes nothing. Write }} for a literal brace.");
    const std::size_t close = rest.find_first_of("{}", 1);
    if (close == std::string_view::npos || rest[close] == '{') {
      throw ConfigError("the key has a { that is not closed. Add the }, or write {{ for a literal brace.");
    }
    if (++holes > kMaxHoles) {
      throw ConfigError(fmt::format("the key has over {} placeholders. End it with {{*}} instead.", kMaxHoles));
    }
    add_hole(trim(rest.substr(1, close - 1)));
    rest.remove_prefix(close + 1);
  }
}

bool KeyTemplate::has_wildcard() const {
  return std::ranges::find(parts_, Part::Kind::wildcard, &Part::kind) != parts_.end();
}

void KeyTemplate::add_hole(std::string_view name) {
  constexpr std::string_view kMark = "...";
  const bool marked = name.ends_with(kMark);
  if (marked) name = trim(name.substr(0, name.size() - kMark.size()));
  if (marked && std::ranges::any_of(parts_, &Part::holds_separator)) {
    throw ConfigError(
        R"(the key has "..." twice, but only one placeholder can be the one that holds the separator. Remove one.)");
  }
  if (name.empty()) throw ConfigError("the key has an empty {}. Put a column's name in it, or write {*} for anything.");
  if (name == "*") {
    parts_.push_back({.kind = Part::Kind::wildcard, .holds_separator = marked});
    return;
  }
  const auto index = static_cast<std::size_t>(std::ranges::find(placeholders_, name) - placeholders_.begin());
  if (index == placeholders_.size()) placeholders_.emplace_back(name);
  parts_.push_back({.kind = Part::Kind::placeholder, .placeholder = index, .holds_separator = marked});
}

}  // namespace freshet::rules
