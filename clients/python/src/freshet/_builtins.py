"""The keywords, types and built-in functions that neither write nor alter a session. A gap here only costs hits."""

_WORDS = """
    against all and any array as between by case cast cube distinct else except exists filter from group having ilike in
    index intersect interval is join lateral like limit match materialized not offset on or over partition rollup row
    select sets some then union using values varying when where with zone

    bit char character decimal numeric time timestamp timestamptz varchar

    array_agg avg bit_and bit_or bit_xor bool_and bool_or count every group_concat json_agg json_arrayagg
    json_object_agg json_objectagg jsonb_agg jsonb_object_agg max min percentile_cont percentile_disc stddev stddev_pop
    stddev_samp string_agg sum var_pop var_samp variance
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

    coalesce convert field greatest if ifnull isnull least nullif
    abs acos asin atan atan2 ceil ceiling cos cot degrees exp floor ln log mod pi pow power radians rand random round
    sign sin sqrt tan trunc truncate

    ascii btrim char_length chr concat concat_ws format initcap instr left length locate lower lpad ltrim md5 position
    regexp_like regexp_replace repeat replace reverse right rpad rtrim split_part strpos substr substring trim unaccent
    upper

    age convert_tz current_timestamp date date_add date_format date_part date_sub date_trunc datediff day dayofweek
    extract hour minute month now quarter second statement_timestamp timestampdiff to_char to_date to_timestamp week
    weekday year

    array_length array_position array_to_string cardinality generate_series unnest
    json_array json_build_array json_build_object json_contains json_contains_path json_extract json_length json_object
    json_type json_unquote json_value jsonb_array_elements jsonb_array_length jsonb_build_array jsonb_build_object
    jsonb_typeof row_to_json to_json to_jsonb
    phraseto_tsquery plainto_tsquery setweight similarity to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd
    websearch_to_tsquery

    .version current_database current_schema current_setting current_user database version
"""

HARMLESS_BEFORE_PARENTHESIS = frozenset(_WORDS.split())
