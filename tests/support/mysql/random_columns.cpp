#include "support/mysql/random_columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/syntax.h"

namespace freshet::support {

RandomColumns::RandomColumns(unsigned seed, bool mariadb, std::vector<std::string> charsets)
    : random_(seed), mariadb_(mariadb), charsets_(std::move(charsets)) {}

RandomColumns::Column RandomColumns::next() {
  switch (turn_++ % 9) {
    case 0:
      return number();
    case 1:
      return real();
    case 2:
    case 3:
      return temporal();
    case 4:
      return labels();
    case 5:
      return other();
    default:
      return string();
  }
}

std::string RandomColumns::digits(std::size_t count) {
  std::string text = "0";
  // Runs of zeros and nines are where carrying and padding go wrong.
  const std::string alphabet = one_of({"0123456789", "0123456789", "09", "0001"});
  while (text.size() <= count) text += alphabet[below(alphabet.size())];
  return count == 0 ? text : text.substr(1);
}

std::string RandomColumns::bytes(std::size_t most) {
  std::string value;
  for (std::size_t left = below(most + 1); left > 0; --left) value += static_cast<char>(below(3) == 0 ? 0 : below(256));
  return value;
}

std::string RandomColumns::text(const std::string& charset, std::size_t most) {
  std::string value;
  if (below(3) == 0 && !charset.starts_with("u")) {
    // These reach characters that no word has, and some that Unicode lacks.
    for (std::size_t left = 2 * below(4); left > 0; --left)
      value += static_cast<char>(below(4) == 0 ? below(128) : 128 + below(128));
    return fmt::format("convert({} using {})", mysql::bytes_literal(value), charset);
  }
  for (std::size_t left = below(most + 1); left > 0; --left) {
    value += one_of({"a", "Z", " ", "\\", "'", "~",  "é",  "€", "ß",  "ő", "ж",
                     "λ", "ש", "ก", "茶", "ｱ", "あ", "한", "ở", "🍜", "①", "ა"});
  }
  return fmt::format("convert({} using {})", mysql::text_literal(value), charset);
}

std::string RandomColumns::sign() {
  return below(3) == 0 ? "-" : "";
}

std::string RandomColumns::clock(std::size_t hours) {
  const std::string whole = below(6) == 0 ? "00:00:00" : fmt::format("{}:{}:{}", below(hours), below(60), below(60));
  return whole + "." + digits(below(7));
}

RandomColumns::Column RandomColumns::number() {
  const std::string attribute = one_of({"", "", " unsigned", " zerofill"});
  if (below(2) == 0) {
    const std::string name = one_of({"tinyint", "smallint", "mediumint", "int", "bigint"});
    return {name + one_of({"", "(3)", "(24)"}) + attribute, [this] { return sign() + digits(1 + below(20)); }};
  }
  const std::size_t precision = 1 + below(65);
  const std::size_t scale = below(std::min<std::size_t>(precision, 30) + 1);
  return {fmt::format("decimal({}, {}){}", precision, scale, attribute), [=, this] {
            return "'" + sign() + digits(below(precision - scale + 1)) + "." + digits(below(scale + 1)) + "'";
          }};
}

RandomColumns::Column RandomColumns::real() {
  const std::string name = one_of({"float", "double"});
  const std::size_t scale = below(20);
  const std::string size = below(3) == 0 ? fmt::format("({}, {})", scale + 1 + below(30), scale) : "";
  return {name + size + one_of({"", "", "", " zerofill"}), [this] {
            const std::size_t range = below(4) == 0 ? 280 : 19;
            return fmt::format("{}{}.{}e{}{}", sign(), digits(1), digits(below(18)), sign(), below(range));
          }};
}

RandomColumns::Column RandomColumns::temporal() {
  const std::string name = one_of({"date", "year", "time", "time", "datetime", "datetime", "timestamp", "timestamp"});
  const auto day = [this, name] {
    if (below(8) == 0) return std::string("0000-00-00");
    if (name == "timestamp") return fmt::format("{}-{:02}-{:02}", 1970 + below(68), 1 + below(12), 1 + below(28));
    return fmt::format("{:04}-{:02}-{:02}", below(10'000), below(13), below(29));
  };
  if (name == "year")
    return {mariadb_ ? one_of({"year", "year(2)"}) : name, [this] { return std::to_string(1890 + below(270)); }};
  if (name == "date") return {name, [day] { return "'" + day() + "'"; }};
  const std::string type = fmt::format("{}({}) null", name, below(7));
  if (name == "time") return {type, [this] { return "'" + sign() + clock(839) + "'"; }};
  return {type, [this, day] { return "'" + day() + " " + clock(24) + "'"; }};
}

RandomColumns::Column RandomColumns::string() {
  const std::string charset = charsets_[charset_turn_++ % charsets_.size()];
  std::string type = one_of({"char(9)", "char(100)", "varchar(12)", "varchar(63)", "varchar(300)", "tinytext", "text",
                             "mediumtext", "longtext"});
  const bool compressed = mariadb_ && !type.starts_with("char") && below(3) == 0;
  if (compressed) type += " compressed";
  return {type + " character set " + charset,
          [=, this] { return below(4) == 0 ? fmt::format("repeat({}, 40)", text(charset, 3)) : text(charset, 9); }};
}

RandomColumns::Column RandomColumns::labels() {
  const bool set = below(2) == 0;
  const std::size_t count = set ? 1 + below(61) : 1 + below(2) * 300;
  std::string list = R"('é', 'it''s', 'a\\b')";
  for (std::size_t label = 0; label < count; ++label) list += fmt::format(", 'l{}'", label);
  return {fmt::format("{}({}) character set {}", set ? "set" : "enum", list,
                      one_of({"utf8mb4", "latin1", "cp850", "utf16"})),
          [=, this] { return std::to_string(set ? random_() >> (61 - count) : below(count + 4)); }};
}

std::string RandomColumns::document(int depth) {
  const std::size_t kind = below(depth == 0 ? 7 : 10);
  if (kind == 0)
    return one_of({"null", "true", "false", "18446744073709551615", "cast(7 as unsigned)", "cast(70000 as unsigned)"});
  if (kind <= 2) return sign() + digits(1 + below(18));
  if (kind == 3) return fmt::format("{}{}e{}{}", sign(), digits(1 + below(4)), sign(), below(25));
  if (kind == 4) return sign() + digits(3) + "." + digits(2);
  if (kind == 5) return text("utf8mb4", 5);
  if (kind == 6) return mysql::text_literal(std::string{static_cast<char>(below(128)), '"', '\n', '/'});
  std::string members = kind == 7 ? "'k', 1" : "1";
  for (std::size_t left = below(4); left > 0; --left) {
    members += ", " + (kind == 7 ? text("utf8mb4", 2) + ", " : "") + document(depth - 1);
  }
  return (kind == 7 ? "json_object(" : "json_array(") + members + ")";
}

RandomColumns::Column RandomColumns::other() {
  const auto some_bytes = [this](std::size_t size) {
    std::string value = bytes(size);
    value.resize(size);
    if (below(3) == 0) std::ranges::fill_n(value.begin(), static_cast<long>(size * below(4) / 4), 0);
    return value;
  };
  switch (other_turn_++ % (mariadb_ ? 8 : 5)) {
    case 0:
      return {fmt::format("bit({})", 1 + below(64)), [this] { return std::to_string(random_() >> below(64)); }};
    case 1:
      return {one_of({"binary(4)", "binary(16)", "binary(255)"}), [this] { return mysql::bytes_literal(bytes(6)); }};
    case 2:
      return {one_of({"varbinary(9)", "varbinary(400)", "tinyblob", "blob", "longblob"}),
              [this] { return mysql::bytes_literal(bytes(300)); }};
    case 3:
      return {one_of({"point", "geometry"}), [this] { return fmt::format("point({}, {})", below(9), below(9)); }};
    case 4:
      // Past 64 kB a document has wider offsets.
      return {"json", [this] {
                return fmt::format("json_array({}, 70000, repeat('x', {}))", document(3), below(8) == 0 ? 70'000 : 1);
              }};
    case 5:
      return {"inet4", [=] { return mysql::bytes_literal(some_bytes(4)); }};
    case 6:
      return {"inet6", [=, this] { return below(5) == 0 ? "'::ffff:1.2.3.0'" : mysql::bytes_literal(some_bytes(16)); }};
    default:
      return {"uuid", [=] { return mysql::bytes_literal(some_bytes(16)); }};
  }
}

}  // namespace freshet::support
