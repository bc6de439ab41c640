#include "audit/compare/key_speller.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace freshet::audit {
namespace {

using KeyPart = rules::KeyTemplate::Part;
using Spellings = std::vector<std::string>;

rules::KeySplitter speller_splitter(const rules::Route& route, bool is_loose) {
  std::vector<rules::KeySplitter::Placeholder> placeholders;
  for (const std::string& shape : route.basis().shapes.placeholders)
    placeholders.push_back({is_loose ? std::string(model::kAnything) : shape, !is_loose});
  return {route.rule().key, placeholders};
}

void add_as_number(const std::string& text, Spellings& spellings) {
  static const re2::RE2 form(R"((?:\+|(-))?0*([0-9]*)(\.[0-9]+)?)");
  std::string sign;
  std::string whole;
  std::string fraction;
  if (text.find_first_of("0123456789") == std::string::npos ||
      !re2::RE2::FullMatch(text, form, &sign, &whole, &fraction)) {
    return;
  }
  const bool is_whole = fraction.find_first_not_of(".0") == std::string::npos;
  whole = whole.empty() ? (is_whole ? "" : sign) + "0" : sign + whole;
  spellings.push_back(whole + fraction);
  if (is_whole) spellings.push_back(whole);
}

void add_as_uuid(const std::string& text, Spellings& spellings) {
  static const re2::RE2 form(R"(\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?)");
  Spellings part(5);
  if (re2::RE2::FullMatch(text, form, part.data(), &part[1], &part[2], &part[3], &part[4]))
    spellings.push_back(join(part, "-"));
}

void add_as_time(const std::string& text, Spellings& spellings) {
  static const re2::RE2 packed(R"((\d{4})(\d\d)(\d\d))");
  static const re2::RE2 form(R"((\d{4})[-/](\d\d?)[-/](\d\d?))"
                             R"((?:[t ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:z|utc|([-+]\d\d):?(\d\d)?)?)?)");
  std::array<std::string, 7> part;
  auto& [year, month, day, minute, second, zone_hours, zone_minutes] = part;
  if (!re2::RE2::FullMatch(text, packed, &year, &month, &day) &&
      !re2::RE2::FullMatch(text, form, &year, &month, &day, &minute, &second, &zone_hours, &zone_minutes)) {
    return;
  }
  const std::string date = fmt::format("{}-{:0>2}-{:0>2}", year, month, day);
  if (minute.empty()) return spellings.push_back(date);
  const std::string time = fmt::format("{} {}{}", date, minute, second.empty() ? ":00" : second);
  std::string zone = zone_hours.empty() ? "+00" : zone_hours;
  if (!zone_minutes.empty() && zone_minutes != "00") zone += ":" + zone_minutes;
  spellings.push_back(time + zone);
  if (zone == "+00") spellings.push_back(time);
}

/// How a database might print what an application wrote as `text`, the least changed first.
Spellings likely_spellings(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  Spellings spellings{std::string(trim(text)), lower, upper_case(lower)};
  add_as_number(lower, spellings);
  add_as_uuid(lower, spellings);
  add_as_time(lower, spellings);
  if (lower == "true" || lower == "1") spellings.emplace_back("t");
  if (lower == "false" || lower == "0") spellings.emplace_back("f");
  return spellings;
}

}  // namespace

KeySpeller::KeySpeller(const rules::Route& route)
    : route_(route), exact_(speller_splitter(route, false)), loose_(speller_splitter(route, true)) {
  for (const std::string& shape : route.basis().shapes.placeholders) {
    shapes_.push_back(model::compile_expression(shape));
    has_typed_ = has_typed_ || shape != model::kAnything;
  }
}

std::optional<std::string> KeySpeller::meant_by(std::string_view key) const {
  constexpr std::size_t kMostSplits = 32;
  if (!has_typed_ || route_.basis().spelled_by_via || !key.starts_with(route_.prefix())) return std::nullopt;
  std::optional<std::string> meant;
  for (const rules::Split& split : loose_.every_split(key, kMostSplits).found) {
    std::optional<std::string> candidate = tidied(split);
    if (!candidate || !route_.matches(*candidate)) continue;
    if (!route_.ambiguity(*candidate).empty() || (meant && meant != candidate)) return std::nullopt;
    meant = std::move(candidate);
  }
  return meant;
}

std::optional<std::string> KeySpeller::tidied(const rules::Split& split) const {
  std::string key;
  auto next = split.begin();
  for (const KeyPart& part : route_.rule().key.parts()) {
    const std::string_view text = part.kind == KeyPart::Kind::literal ? part.text : *next++;
    const auto fits = [&](std::string_view value) { return model::matches_all_of(*shapes_[part.placeholder], value); };
    if (part.kind != KeyPart::Kind::placeholder || fits(text)) {
      key += text;
      continue;
    }
    const Spellings spellings = likely_spellings(text);
    const auto fitting = std::ranges::find_if(spellings, fits);
    if (fitting == spellings.end()) return std::nullopt;
    key += *fitting;
  }
  return key;
}

std::string KeySpeller::with_values(std::string_view key, const rules::KeyValues& values) const {
  const rules::Split split = exact_.split(key).found.at(0);
  std::string result;
  auto next = split.begin();
  for (const KeyPart& part : route_.rule().key.parts()) {
    const std::string_view text = part.kind == KeyPart::Kind::literal ? part.text : *next++;
    result += part.kind == KeyPart::Kind::placeholder ? values.at(part.placeholder) : text;
  }
  return result;
}

}  // namespace freshet::audit
