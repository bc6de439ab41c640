#include "rules/keys/key_form.h"

#include <algorithm>
#include <utility>

namespace freshet::rules {
namespace {

// A longer value is not worth a pattern of its own, and could exceed what a regular expression may hold.
constexpr std::size_t kLongestValueInPattern = 1024;

constexpr std::string_view kNothing = R"([^\x00-\xff])";

bool fits_in_pattern(const std::optional<std::string_view>& value) {
  return value && value->size() <= kLongestValueInPattern;
}

}  // namespace

KeyForm::KeyForm(const KeyTemplate& key, std::vector<std::optional<std::string>> shapes,
                 const model::KeyPattern* last_known, std::vector<bool> open)
    : key_(&key),
      shapes_(std::move(shapes)),
      open_(std::move(open)),
      has_wildcard_(key.has_wildcard()),
      shapes_known_(std::ranges::all_of(shapes_, [](const auto& shape) { return shape.has_value(); })) {
  open_.resize(shapes_.size());
  const std::vector<std::optional<std::string_view>> any_values(shapes_.size());
  whole_ = !shapes_known_ && last_known != nullptr ? *last_known : pattern(any_values);
}

void KeyForm::add(std::span<const std::optional<std::string_view>> values, Drop& drop) const {
  const bool values_known = std::ranges::all_of(values, [](const auto& value) { return value.has_value(); });
  if (!values_known || has_wildcard_) {
    drop.patterns.insert(shapes_known_ || std::ranges::all_of(values, fits_in_pattern) ? pattern(values) : whole_);
    return;
  }
  std::string key;
  for (const KeyTemplate::Part& part : key_->parts()) {
    key += part.kind == KeyTemplate::Part::Kind::literal ? std::string_view(part.text) : *values[part.placeholder];
  }
  // Most updates leave the key as it was.
  if (drop.keys.empty() || drop.keys.back() != key) drop.keys.push_back(std::move(key));
}

model::KeyPattern KeyForm::pattern(std::span<const std::optional<std::string_view>> values) const {
  model::KeyPattern result;
  for (const KeyTemplate::Part& part : key_->parts()) {
    if (part.kind == KeyTemplate::Part::Kind::literal) {
      result.append_literal(part.text);
    } else if (part.kind == KeyTemplate::Part::Kind::wildcard) {
      result.append_expression(model::kAnything);
    } else if (const auto& value = values[part.placeholder]; fits_in_pattern(value)) {
      result.append_literal(*value);
    } else {
      result.append_expression(shapes_[part.placeholder].value_or(std::string(kNothing)));
    }
  }
  return result;
}

}  // namespace freshet::rules
