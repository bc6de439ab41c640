#include "mysql/schema/table_name.h"

#include <boost/locale/encoding_utf.hpp>
#include <locale>

#include "db/sql_lexer.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql {

std::string folded(std::string_view name) {
  static const std::locale unicode("C.UTF-8");
  std::wstring letters = boost::locale::conv::utf_to_utf<wchar_t>(name.data(), name.data() + name.size());
  std::use_facet<std::ctype<wchar_t>>(unicode).tolower(letters.data(), letters.data() + letters.size());
  return boost::locale::conv::utf_to_utf<char>(letters);
}

TableName TableName::parse(std::string_view text, std::string_view default_schema) {
  const auto bare = [](std::string_view part) {
    return part.size() > 2 && part.front() == '`' && part.back() == '`' ? db::without_quotes(part) : std::string(part);
  };
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '`') in_quotes = !in_quotes;
    if (text[at] == '.' && !in_quotes) return {bare(text.substr(0, at)), bare(text.substr(at + 1))};
  }
  return {std::string(default_schema), bare(text)};
}

std::string TableName::sql() const {
  return identifier(schema) + "." + identifier(table);
}

std::string Naming::in_rule(const TableName& name) const {
  const auto spelled = [](const std::string& part) {
    return part.find_first_of(".` ") == std::string::npos ? part : identifier(part);
  };
  return (name.schema == normal({default_schema}).schema ? "" : spelled(name.schema) + ".") + spelled(name.table);
}

}  // namespace freshet::mysql
