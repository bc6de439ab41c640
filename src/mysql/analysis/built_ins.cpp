#include "mysql/analysis/built_ins.h"

#include <unordered_map>

#include "base/text.h"
#include "mysql/analysis/lexer.h"

namespace freshet::mysql::analysis {
namespace {

constexpr std::string_view kPlainFunctions =
    // Choices and casts
    "cast coalesce convert decode_oracle greatest if ifnull isnull least name_const nullif nvl nvl2 "
    // Numbers
    "abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 crc32c degrees exp floor ln log log10 log2 "
    "mod pi pow power radians round sign sin sqrt tan truncate "
    // Text
    "ascii bin bit_length char char_length character_length charset chr coercibility collation concat concat_ws elt "
    "export_set extractvalue field find_in_set format format_bytes format_pico_time from_base64 hex insert instr "
    "lcase left length lengthb locate lower lpad ltrim make_set mid natural_sort_key oct octet_length ord position "
    "quote regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right rpad rtrim sformat "
    "soundex space strcmp substr substring substring_index to_base64 to_char trim ucase unhex updatexml upper "
    "weight_string "
    // Digests and addresses
    "aes_decrypt aes_encrypt bin_to_uuid compress inet6_aton inet6_ntoa inet_aton inet_ntoa is_ipv4 is_ipv4_compat "
    "is_ipv4_mapped is_ipv6 is_uuid md5 sha sha1 sha2 uncompress uncompressed_length uuid_to_bin "
    // Times
    "add_months adddate addtime convert_tz date date_add date_format date_sub datediff day dayname dayofmonth "
    "dayofweek dayofyear extract from_days from_unixtime get_format hour last_day makedate maketime microsecond "
    "minute month monthname period_add period_diff quarter sec_to_time second str_to_date subdate subtime time "
    "time_format time_to_sec timediff timestamp timestampadd timestampdiff to_days to_seconds unix_timestamp week "
    "weekday weekofyear year yearweek "
    // Documents
    "column_add column_check column_create column_delete column_exists column_get column_json column_list json_array "
    "json_array_append json_array_insert json_compact json_contains json_contains_path json_depth json_detailed "
    "json_equals json_exists json_extract json_insert json_keys json_length json_loose json_merge json_merge_patch "
    "json_merge_preserve json_normalize json_object json_overlaps json_pretty json_query json_quote json_remove "
    "json_replace json_schema_valid json_schema_validation_report json_search json_set json_storage_size json_type "
    "json_unquote json_valid json_value "
    // Geometry and vectors
    "geometrycollection linestring mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequals mbrintersects "
    "mbroverlaps mbrtouches mbrwithin multilinestring multipoint multipolygon point polygon st_area st_asbinary "
    "st_asgeojson st_astext st_aswkb st_aswkt st_buffer st_centroid st_contains st_convexhull st_crosses "
    "st_difference st_disjoint st_distance st_distance_sphere st_envelope st_equals st_geohash st_geometryfromtext "
    "st_geometrytype st_geomfromgeojson st_geomfromtext st_geomfromwkb st_intersection st_intersects st_isempty "
    "st_isvalid st_latitude st_length st_longitude st_makeenvelope st_overlaps st_pointfromtext st_polygonfromtext "
    "st_simplify st_srid st_touches st_transform st_union st_within st_x st_y string_to_vector vec_distance_cosine "
    "vec_distance_euclidean vec_fromtext vec_totext vector_dim vector_to_string "
    // The database is the URL's in every session.
    "any_value benchmark database get_lock grouping release_all_locks release_lock schema sleep";

constexpr std::string_view kAggregateFunctions =
    "avg bit_and bit_or bit_xor count cume_dist dense_rank first_value group_concat json_arrayagg json_objectagg lag "
    "last_value lead max median min nth_value ntile percent_rank percentile_cont percentile_disc rank row_number "
    "st_collect std stddev stddev_pop stddev_samp sum var_pop var_samp variance";

constexpr std::string_view kClockFunctions =
    "curdate current_date current_time current_timestamp curtime encrypt localtime localtimestamp now rand "
    "random_bytes sys_guid sysdate utc_date utc_time utc_timestamp uuid uuid_short uuid_v4 uuid_v7";

constexpr std::string_view kStateFunctions =
    "binlog_gtid_pos connection_id current_role current_user default found_rows icu_version is_free_lock "
    "is_used_lock last_insert_id lastval load_file master_gtid_wait master_pos_wait nextval ps_current_thread_id "
    "ps_thread_id roles_graphml row_count session_user setval source_pos_wait system_user user version "
    "wait_for_executed_gtid_set";

}  // namespace

BuiltIn built_in(std::string_view name, bool has_arguments) {
  static const auto kinds = [] {
    std::unordered_map<std::string_view, BuiltIn> all;
    for (const std::string_view each : split(kPlainFunctions, ' ')) all[each] = BuiltIn::plain;
    for (const std::string_view each : split(kAggregateFunctions, ' ')) all[each] = BuiltIn::aggregate;
    for (const std::string_view each : split(kClockFunctions, ' ')) all[each] = BuiltIn::clock;
    for (const std::string_view each : split(kStateFunctions, ' ')) all[each] = BuiltIn::state;
    return all;
  }();
  if (name == "unix_timestamp" && !has_arguments) return BuiltIn::clock;
  const auto found = kinds.find(name);
  return found == kinds.end() ? BuiltIn::unknown : found->second;
}

bool needs_no_parentheses(std::string_view name) {
  return is_listed(name,
                   "current_date current_role current_time current_timestamp current_user localtime localtimestamp "
                   "utc_date utc_time utc_timestamp");
}

bool takes_a_date(std::string_view function) {
  return is_listed(
      function,
      "cast convert convert_tz date date_format datediff day dayname dayofmonth dayofweek dayofyear last_day "
      "month monthname quarter timestamp timestampdiff to_days to_seconds unix_timestamp week weekday "
      "weekofyear year yearweek");
}

bool is_keyword_before_parenthesis(std::string_view word) {
  return is_listed(
      word,
      "against all and any as between bigint binary bit blob by case character columns cube datetime dec decimal "
      "distinct distinctrow div do double else elseif enum escape except exists float for from group having in index "
      "int integer intersect interval join json_table key lateral like match mediumint nchar not number numeric "
      "nvarchar of on or over partition real regexp return rlike rollup row rownum select set smallint some "
      "straight_join text then tinyint to union until using values varbinary varchar varchar2 when where while xor");
}

}  // namespace freshet::mysql::analysis
