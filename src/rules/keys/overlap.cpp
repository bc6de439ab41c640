#include "rules/keys/overlap.h"

#include <algorithm>
#include <map>

#include "rules/mapping/binding.h"

namespace freshet::rules {
namespace {

std::string example_value(const std::string& shape) {
  std::string first_label = shape.substr(0, shape.find('|'));
  std::erase(first_label, '\\');
  const model::PatternSet type({{"", shape}});
  for (const char* value : {"1", "t", "2000-01-01", "2000-01-01 00:00:00", "2000-01-01 00:00:00+00", "00:00:00",
                            "00000000-0000-0000-0000-000000000000", "\\x", "{}", "10.0.0.1"}) {
    if (type.matches(value)) return value;
  }
  return first_label;
}

/// A rule's keys, for trying against another's.
class Examples {
 public:
  Examples(const Rules& rules, const Mapper& mapper, std::size_t rule)
      : key_(&rules[rule].key), matcher_({mapper.pattern(rule)}) {
    for (const auto& shape : placeholder_shapes(rules, *mapper.schema(), rule)) {
      values_.push_back(shape && *shape != model::kAnything ? std::optional(example_value(*shape)) : std::nullopt);
    }
  }

  bool matches(const std::string& key) const { return matcher_.matches(key); }

  /// A key with `filler` wherever anything may stand.
  std::string with(const std::string& filler) const {
    std::string key;
    for (const KeyTemplate::Part& part : key_->parts()) {
      if (part.kind == KeyTemplate::Part::Kind::literal) {
        key += part.text;
      } else {
        key += part.kind == KeyTemplate::Part::Kind::wildcard ? filler : values_[part.placeholder].value_or(filler);
      }
    }
    return key;
  }

 private:
  const KeyTemplate* key_;
  model::PatternSet matcher_;
  std::vector<std::optional<std::string>> values_;
};

/// `shared` is the size of `a`'s literal prefix, with which `b`'s begins.
std::optional<std::string> common_key(const Examples& a, const Examples& b, std::size_t shared) {
  const std::string of_a = a.with("1");
  const std::string of_b = b.with("1");
  for (const std::string& key : {of_a, of_b, a.with(of_b.substr(shared)), b.with(of_a.substr(shared))}) {
    if (a.matches(key) && b.matches(key)) return key;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Overlap> find_overlaps(const Rules& rules, const Mapper& mapper, std::size_t most) {
  // Thousands of rules with one prefix would make millions of pairs.
  constexpr std::size_t kMostPairs = 200'000;
  std::vector<Examples> examples;
  std::multimap<std::string, std::size_t> by_prefix;
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    examples.emplace_back(rules, mapper, rule);
    by_prefix.emplace(mapper.pattern(rule).prefix, rule);
  }
  std::vector<Overlap> overlaps;
  std::size_t pairs = 0;
  for (auto a = by_prefix.begin(); a != by_prefix.end(); ++a) {
    for (auto b = std::next(a); b != by_prefix.end() && b->first.starts_with(a->first); ++b) {
      if (overlaps.size() == most || ++pairs > kMostPairs) return overlaps;
      if (const auto key = common_key(examples[a->second], examples[b->second], a->first.size())) {
        overlaps.push_back({std::min(a->second, b->second), std::max(a->second, b->second), *key});
      }
    }
  }
  return overlaps;
}

}  // namespace freshet::rules
