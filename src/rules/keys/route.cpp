#include "rules/keys/route.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "model/store/backlog.h"
#include "rules/keys/key_form.h"

namespace freshet::rules {
namespace {

/// What else SQL reads as a value of `shape`.
std::string lenient_shape(const std::string& shape) {
  if (shape == model::kIntegerShape) return "[-+]?[0-9]+";
  return shape == model::kUuidShape ? "[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}" : shape;
}

/// How a value of lenient_shape() is printed.
std::string printed_as(const std::string& shape, std::string_view text) {
  if (shape == model::kUuidShape) {
    std::string digits(text);
    std::erase(digits, '-');
    return hex(unhex(digits)).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
  }
  if (shape != model::kIntegerShape) return std::string(text);
  const std::size_t first = text.find_first_not_of("+-0");
  return first == std::string_view::npos ? "0" : (text.starts_with('-') ? "-" : "") + std::string(text.substr(first));
}

KeySplitter exact_splitter(const KeyTemplate& key, const std::vector<std::string>& shapes) {
  std::vector<KeySplitter::Placeholder> placeholders;
  placeholders.reserve(shapes.size());
  for (const std::string& shape : shapes) placeholders.push_back({shape});
  return {key, placeholders};
}

/// Nothing if no placeholder has a second spelling.
std::optional<KeySplitter> lenient_splitter(const KeyTemplate& key, const std::vector<std::string>& shapes) {
  std::vector<KeySplitter::Placeholder> placeholders;
  placeholders.reserve(shapes.size());
  for (const std::string& shape : shapes) placeholders.push_back({lenient_shape(shape), lenient_shape(shape) == shape});
  if (std::ranges::all_of(placeholders, &KeySplitter::Placeholder::uses_agree)) return std::nullopt;
  return KeySplitter(key, placeholders);
}

/// The punctuation next to the placeholders.
std::string separators_of(const std::vector<KeyTemplate::Part>& parts) {
  std::string separators;
  for (const KeyTemplate::Part& part : parts) {
    if (part.kind != KeyTemplate::Part::Kind::literal) continue;
    if (&part != &parts.front()) separators += part.text.front();
    if (&part != &parts.back()) separators += part.text.back();
  }
  std::erase_if(separators, [](unsigned char letter) { return std::ispunct(letter) == 0; });
  return separators;
}

}  // namespace

Route::Route(Rule rule, RouteBasis basis)
    : rule_(std::move(rule)),
      basis_(std::move(basis)),
      // No leader has this definition, not even one that does not read SQL.
      definition_(basis_.is_cached ? rule_.definition : "uncached"),
      exact_(exact_splitter(rule_.key, shapes_)) {
  using Kind = KeyTemplate::Part::Kind;
  const std::vector<KeyTemplate::Part>& parts = rule_.key.parts();
  if (parts.front().kind == Kind::literal) prefix_ = parts.front().text;
  for (const KeyTemplate::Part& part : parts) {
    if (part.kind != Kind::literal) holes_.push_back(&part);
  }
  is_integer_ = holes_.size() == 1 && holes_.front() == &parts.back() && shapes_.size() == 1 &&
                shapes_.front() == model::kIntegerShape;
  separators_ = separators_of(parts);
  for (std::size_t place = 0; place < shapes_.size(); ++place) {
    if (shapes_[place] == model::kAnything) texts_.push_back(place);
  }
  lenient_ = lenient_splitter(rule_.key, shapes_);
}

model::KeyPattern Route::pattern() const {
  return KeyForm(rule_.key, {shapes_.begin(), shapes_.end()}, nullptr).whole();
}

db::LoadQuery Route::query(const db::SqlTemplate& sql, Instant deadline) const {
  db::LoadQuery query{
      .sql = sql, .deadline = deadline, .of_rule = true, .settings = basis_.settings, .meaning = basis_.meaning};
  query.integers.reserve(sql.parameters().size());
  for (const std::string& name : sql.parameters())
    query.integers.push_back(std::ranges::count(basis_.integers, name) > 0);
  return query;
}

bool Route::matches(std::string_view key) const {
  return is_integer_ ? model::has_integer_shape(key.substr(prefix_.size())) : exact_.fits(key);
}

std::optional<std::string> Route::respelled(std::string_view key) const {
  const Splits splits = lenient_ ? lenient_->split(key) : Splits();
  if (!splits.fits()) return std::nullopt;
  if (!splits.is_certain()) return std::string(key);
  std::string result;
  auto next = splits.found.front().begin();
  for (const KeyTemplate::Part& part : rule_.key.parts()) {
    const std::string_view text = part.kind == KeyTemplate::Part::Kind::literal ? part.text : *next++;
    result += part.kind == KeyTemplate::Part::Kind::placeholder ? printed_as(shapes_[part.placeholder], text)
                                                                : std::string(text);
  }
  return matches(result) ? std::optional(result) : std::nullopt;
}

std::string Route::ambiguity(std::string_view key) const {
  if (exact_.is_plain() && (!lenient_ || lenient_->is_plain())) return {};
  Splits splits = exact_.split(key);
  if (!splits.fits() && lenient_) splits = lenient_->split(key);
  return splits.is_certain() ? std::string() : describe(key, splits);
}

std::string Route::describe(const Split& split) const {
  const KeyValues all = values_in(split);
  std::vector<std::string> pairs;
  pairs.reserve(all.size());
  for (const std::string& name : rule_.key.placeholders()) {
    pairs.push_back(fmt::format("{} = {}", one_line(name), quoted(value_of(name, all))));
  }
  return join(pairs, ", ");
}

std::string Route::describe(std::string_view key, const Splits& splits) const {
  const std::string problem =
      splits.found.size() < 2
          ? "in too many places to try them all"
          : fmt::format("in two ways: ({}) and ({})", describe(splits.found[0]), describe(splits.found[1]));
  // Marking helps only where there is a separator, and only once.
  const bool may_mark = std::ranges::none_of(holes_, &KeyTemplate::Part::holds_separator) &&
                        rule_.key.parts().size() > holes_.size() + (prefix_.empty() ? 0 : 1);
  std::string fix = "Give the rule's key separators that its values never hold.";
  if (may_mark) {
    const KeyTemplate::Part& last = *holes_.back();
    fix = fmt::format(
        "In the rule's key, put \"...\" after the name of the placeholder that may hold the separator, as in "
        "{{{}...}}.",
        last.kind == KeyTemplate::Part::Kind::wildcard ? "*" : one_line(rule_.key.placeholders()[last.placeholder]));
  }
  return fmt::format("the rule {} can split the key {} {}. {}", quoted(rule_.name), quoted(key), problem, fix);
}

KeyValues Route::values_in(const Split& split) const {
  KeyValues result(shapes_.size());
  for (std::size_t hole = 0; hole < holes_.size(); ++hole) {
    if (holes_[hole]->kind == KeyTemplate::Part::Kind::placeholder) result[holes_[hole]->placeholder] = split[hole];
  }
  return result;
}

KeyValues Route::values(std::string_view key) const {
  const Splits splits = exact_.split(key);
  if (!splits.is_certain()) throw model::Refused(ambiguity(key));
  return values_in(splits.found.front());
}

const std::string& Route::value_of(std::string_view name, const KeyValues& values) const {
  const std::vector<std::string>& names = rule_.key.placeholders();
  return values.at(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
}

std::vector<std::string> Route::arguments(const db::SqlTemplate& sql, std::string_view key) const {
  const KeyValues all = values(key);
  std::vector<std::string> found;
  found.reserve(sql.parameters().size());
  for (const std::string& name : sql.parameters()) found.push_back(value_of(name, all));
  return found;
}

bool Route::is_doubtful(std::string_view key) const {
  if (!ambiguity(key).empty()) return true;
  if (texts_.empty()) return false;
  const KeyValues all = values(key);
  return std::ranges::any_of(
      texts_, [&](std::size_t place) { return all[place].find_first_of(separators_) != std::string::npos; });
}

std::string Route::key(const KeyValues& values) const {
  std::string result;
  for (const KeyTemplate::Part& part : rule_.key.parts()) {
    result += part.kind == KeyTemplate::Part::Kind::placeholder ? values.at(part.placeholder) : part.text;
  }
  return result;
}

}  // namespace freshet::rules
