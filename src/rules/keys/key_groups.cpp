#include "rules/keys/key_groups.h"

namespace freshet::rules {
namespace {

constexpr std::size_t kMostGroupsOfAKey = 16;

std::vector<KeySplitter::Placeholder> placeholders_of(const KeyForm& form) {
  std::vector<KeySplitter::Placeholder> placeholders;
  placeholders.reserve(form.shapes().size());
  for (const std::optional<std::string>& shape : form.shapes()) placeholders.push_back({shape.value()});
  return placeholders;
}

// Literal text is escaped, so a bare "(?:" or ".*" is a hole, or a part of one.
std::size_t holes_in(const model::KeyPattern& pattern) {
  std::size_t holes = 0;
  for (const std::string_view mark : {model::kAnything, std::string_view("(?:")}) {
    for (std::size_t at = pattern.rest.find(mark); at != std::string::npos; at = pattern.rest.find(mark, at + 1))
      ++holes;
  }
  return holes;
}

}  // namespace

KeyGroups::KeyGroups(const KeyForm& form) : form_(form), splitter_(form.key(), placeholders_of(form)) {
  Values sample(form.shapes().size());
  bool after_wildcard = false;
  for (const KeyTemplate::Part& part : form.key().parts()) {
    if (part.kind == KeyTemplate::Part::Kind::literal) continue;
    if (part.kind == KeyTemplate::Part::Kind::wildcard || form.open()[part.placeholder]) {
      after_wildcard = true;
    } else {
      sample[part.placeholder] = "";
      if (after_wildcard) have_prefixes_ = false;
    }
  }
  holes_ = holes_in(form.pattern(sample));
}

bool KeyGroups::is_group(const model::KeyPattern& pattern) const {
  return holes_in(pattern) == holes_;
}

std::optional<std::vector<KeyGroups::Values>> KeyGroups::of(std::string_view key) const {
  const Splits splits = splitter_.every_split(key, kMostGroupsOfAKey + 1);
  if (splits.gave_up || splits.found.size() > kMostGroupsOfAKey) return std::nullopt;
  std::vector<Values> groups;
  for (const Split& split : splits.found) {
    Values& values = groups.emplace_back(form_.shapes().size());
    auto hole = split.begin();
    for (const KeyTemplate::Part& part : form_.key().parts()) {
      if (part.kind == KeyTemplate::Part::Kind::placeholder && !form_.open()[part.placeholder])
        values[part.placeholder] = *hole;
      if (part.kind != KeyTemplate::Part::Kind::literal) ++hole;
    }
  }
  return groups;
}

}  // namespace freshet::rules
