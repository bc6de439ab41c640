#include "model/shape.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "model/guard.h"
#include "model/recent_changes.h"

namespace freshet::model {
namespace {

std::optional<std::string> fold_numeral(std::string_view value) {
  // MySQL compares an integer with a fraction in quotes as a double, which has no more digits.
  constexpr std::size_t kDigitsOfADouble = 15;
  const bool is_negative = value.starts_with('-');
  if (is_negative) value.remove_prefix(1);
  const std::size_t point = std::min(value.find('.'), value.size());
  std::string_view whole = value.substr(0, point);
  std::string_view fraction = value.substr(std::min(point + 1, value.size()));
  const auto is_digits = [](std::string_view text) { return text.find_first_not_of("0123456789") == text.npos; };
  if (whole.empty() || !is_digits(whole) || !is_digits(fraction)) return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  if (!fraction.empty() && whole.size() + fraction.size() > kDigitsOfADouble) return std::nullopt;
  const bool is_zero = whole.empty() && fraction.empty();
  return fmt::format("{}{}.{}", is_negative && !is_zero ? "-" : "", whole, fraction);
}

}  // namespace

std::string anchor_name(std::size_t place) {
  return fmt::format("p{}", place);
}

std::string Shape::id() const {
  // A collision would have one query tracked as another.
  constexpr std::size_t kDigits = 32;
  std::string text = sql;
  for (const std::string& schema : path) text.append(1, '\0').append(schema);
  return sha256(text).substr(0, kDigits);
}

std::size_t Shape::size() const {
  std::size_t bytes = sql.size();
  for (const std::string& schema : path) bytes += schema.size();
  return bytes;
}

std::string Shape::encode() const {
  std::string text;
  append_record(text, {"v1", sql});
  for (const std::string& schema : path) append_record(text, {"schema", schema});
  return text;
}

Shape Shape::decode(std::string_view text) {
  const std::vector<Record> records = parse_records(text, 1, "shape");
  Shape shape{.sql = records.front().text(1)};
  for (const Record& record : records) {
    if (record.name() == "schema") shape.path.push_back(record.text(1));
  }
  return shape;
}

std::optional<std::string> fold(Folding folding, std::string_view value) {
  if (folding == Folding::none) return std::string(value);
  if (folding == Folding::numeral) return fold_numeral(value);
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (folding == Folding::unknown || !std::ranges::all_of(value, is_printable)) return std::nullopt;
  return lower_case(value.substr(0, value.find_last_not_of(' ') + 1));
}

// Two stamps with one name would only go together.
std::string Tracking::stamp(AnchorSet pick, std::span<const std::string> folded) const {
  std::string values = std::to_string(pick);
  for (std::size_t place = 0; place < anchors.size(); ++place) {
    if ((pick >> place & 1U) != 0) values.append(1, '\0').append(folded[place]);
  }
  return fmt::format("{}{}-{}", kStampPrefix, incarnation, fixed_hex(key_hash(values)));
}

std::string Tracking::stamp_for_change(std::span<const std::optional<std::string_view>> values) const {
  std::vector<std::string> folded(values.size());
  AnchorSet known = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    const std::optional<std::string_view>& value = values[place];
    std::optional<std::string> text = value ? fold(anchors[place].folding, *value) : std::nullopt;
    if (!text) continue;
    folded[place] = std::move(*text);
    known |= 1U << place;
  }
  AnchorSet narrowest = 0;
  for (const AnchorSet pick : picks) {
    if ((pick & ~known) == 0 && std::popcount(pick) > std::popcount(narrowest)) narrowest = pick;
  }
  return stamp(narrowest, folded);
}

bool ShapeTable::is_full() const {
  std::size_t bytes = 0;
  for (const auto& [id, known] : shapes) bytes += known.shape.size();
  return is_full(shapes.size(), bytes);
}

void ShapeTable::append_to(std::string& text) const {
  if (!session.empty()) append_record(text, {"session", session});
  for (const auto& [id, known] : shapes) {
    append_record(text, {"query", id, known.shape.sql, known.refusal, known.malformed ? "malformed" : "sound"});
    for (const std::string& schema : known.shape.path) append_record(text, {"query-schema", id, schema});
    if (!known.tracking) continue;
    append_record(text, {"tracking", id, known.tracking->incarnation, known.tracking->meaning});
    for (const Anchor& anchor : known.tracking->anchors)
      append_record(text, {"anchor", id, fixed_hex(static_cast<std::uint64_t>(anchor.folding)), anchor.form});
    for (const AnchorSet pick : known.tracking->picks) append_record(text, {"pick", id, fixed_hex(pick)});
  }
}

void ShapeTable::read(const Record& record) {
  const auto tracking = [&]() -> Tracking& {
    std::optional<Tracking>& found = shapes[record.text(1)].tracking;
    if (!found) throw FormatError("the rule list has a part of a shape that is not tracked");
    return *found;
  };
  const std::string_view name = record.name();
  if (name == "session") session = record.text(1);
  if (name == "query") {
    shapes[record.text(1)] = {
        .shape = {record.text(2)}, .refusal = record.text(3), .malformed = record.text(4) == "malformed"};
  }
  if (name == "query-schema") shapes[record.text(1)].shape.path.push_back(record.text(2));
  if (name == "tracking") shapes[record.text(1)].tracking = {.incarnation = record.text(2), .meaning = record.text(3)};
  if (name == "anchor") {
    const bool is_known = record.number(2) <= static_cast<std::uint64_t>(Folding::ascii);
    if (tracking().anchors.size() == kMostAnchors) throw FormatError("the rule list has a shape with too many anchors");
    tracking().anchors.push_back(
        {is_known ? static_cast<Folding>(record.number(2)) : Folding::unknown, record.text(3)});
  }
  if (name == "pick") tracking().picks.insert(static_cast<AnchorSet>(record.number(2)));
}

KeyPattern all_stamps() {
  return {std::string(kStampPrefix), std::string(kAnything)};
}

std::string_view incarnation_of(std::string_view stamp) {
  stamp.remove_prefix(kStampPrefix.size());
  return stamp.substr(0, stamp.find('-'));
}

}  // namespace freshet::model
