#include "mysql/client/field_type.h"

#include <mysql.h>

#include <string_view>

namespace freshet::mysql {
namespace {

constexpr unsigned kBinaryCharset = 63;

}  // namespace

ColumnType type_of_field(const MYSQL_FIELD& field) {
  using enum ColumnType::Family;
  ColumnType type{.zerofill = (field.flags & ZEROFILL_FLAG) != 0};
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      type.family = integer;
      break;
    case MYSQL_TYPE_NEWDECIMAL:
      type.family = decimal;
      break;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      type.family = real;
      break;
    case MYSQL_TYPE_YEAR:
      type.family = year;
      break;
    case MYSQL_TYPE_DATE:
      type.family = date;
      break;
    case MYSQL_TYPE_TIME:
      type.family = time;
      break;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      type.family = datetime;
      break;
    case MYSQL_TYPE_VAR_STRING:
      // A result does not tell its text's collation, so only bytes are known to have one spelling.
      if (field.charsetnr == kBinaryCharset) type.name = "varbinary";
      break;
    default:
      break;
  }
  return type;
}

db::LoadedColumn::Kind kind_of_field(const MYSQL_FIELD& field) {
  using Kind = db::LoadedColumn::Kind;
  MARIADB_CONST_STRING format{};
  mariadb_field_attr(&format, &field, MARIADB_FIELD_ATTR_FORMAT_NAME);
  if (field.type == MYSQL_TYPE_JSON || std::string_view(format.str, format.length) == "json") return Kind::json;
  if (IS_NUM(field.type)) return Kind::number;
  const bool untyped = type_of_field(field).family == ColumnType::Family::other;
  return untyped && field.charsetnr == kBinaryCharset ? Kind::bytes : Kind::text;
}

}  // namespace freshet::mysql
