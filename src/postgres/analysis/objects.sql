-- What the analysis of queries needs to know of some objects, as one JSON value from one snapshot. It locks none of them.
-- $1: words that may be their names. $2, $3, $4: further relations, functions and operators.
with recursive
words(word) as (select unnest($1::text[])),
schemas as (
  select oid from pg_namespace where nspname = any (current_schemas(true)) or nspname = any ($1::name[])
),
named(word, kind, oid, schema) as (
  select * from (
    select word, 'r', c.oid, relnamespace from words join pg_class c on relname = word::name
    where relkind not in ('i', 'I', 't', 'c')
    union all select word, 'f', p.oid, pronamespace from words join pg_proc p on proname = word::name where p.oid >= 16384
    union all select word, 't', t.oid, typnamespace from words join pg_type t on typname = word::name where t.oid >= 16384
    union all select word, 'c', c.oid, collnamespace from words join pg_collation c on collname = word::name
    union all select word, 'n', n.oid, n.oid from words join pg_namespace n on nspname = word::name
  ) as candidates(word, kind, oid, schema) where schema in (select oid from schemas)
),
roots(oid) as (select oid from named where kind = 'r' union select unnest($2::oid[])),
family(root, oid) as (
  select oid, oid from roots union select root, inhrelid from family f join pg_inherits on inhparent = f.oid
),
members as (
  select root, c.oid, case relkind when 'r' then greatest(reltuples, pg_stat_get_live_tuples(c.oid)) else 0 end as rows
  from family f join pg_class c on c.oid = f.oid
),
sizes as (
  select root, sum(rows) >= $5::int as large, count(*) > 1 as has_children,
         -- A lookup may scan the smaller ones.
         json_agg(oid::int8 order by oid) filter (where rows >= $5::int / 10) as bulk
  from members group by root
),
-- Policies apply to this role, and through a view to its owner.
actors(label, oid) as (
  select 'self', oid from pg_roles where rolname = current_user
  union select relowner::text, relowner from pg_class where relkind = 'v' and oid >= 16384
)
select json_build_object(
  'session', concat_ws(' ', pg_postmaster_start_time(), current_database(), current_user,
    (select md5(string_agg(oid || ':' || xmin, ' ' order by oid)) from pg_operator where oid >= 16384),
    (select md5(string_agg(oid::text, ' ' order by oid)) from pg_cast where oid >= 16384)),
  'role', current_user,
  'path', current_schemas(false),
  'folding', (select json_agg(oid::int8 order by oid) from pg_collation where not collisdeterministic),
  'names', (select json_agg(json_build_array(word, kind, oid::int8, schema::int8) order by word, kind, oid) from named),
  'relations', (
    select json_agg(json_build_object(
      'id', c.oid::int8,
      'schema', n.nspname,
      'name', c.relname,
      'sql_name', format('%I.%I', n.nspname, c.relname),
      'visible', coalesce(pg_table_is_visible(c.oid), false),
      'kind', c.relkind,
      'permanent', c.relpersistence = 'p',
      'large', s.large,
      'has_children', s.has_children,
      'bulk', s.bulk,
      'secured', c.relrowsecurity,
      'filtered', c.relrowsecurity and row_security_active(c.oid),
      'version', concat_ws(' ', c.oid,
        case when c.relkind = 'v' then concat_ws(' ', c.relowner, c.reloptions,
          (select xmin from pg_type where oid = c.reltype),
          (select string_agg(xmin::text, ',' order by attnum) from pg_attribute where attrelid = c.oid),
          (select string_agg(xmin::text, ',' order by oid) from pg_rewrite where ev_class = c.oid)) end,
        case when c.relrowsecurity then concat_ws(' ', c.relforcerowsecurity,
          (select string_agg(p.oid || ':' || p.xmin, ',' order by p.oid) from pg_policy p
           where polrelid = c.oid and polcmd in ('r', '*')),
          (select string_agg(concat(label, r.rolsuper or r.rolbypassrls, pg_has_role(r.oid, c.relowner, 'USAGE'), array(
             select p.oid from pg_policy p, unnest(polroles) as role
             where polrelid = c.oid and case role when 0 then false else pg_has_role(r.oid, role, 'USAGE') end order by 1)),
             ',' order by label)
           from actors a join pg_roles r on r.oid = a.oid)) end),
      'policies', (select json_agg(oid::int8 order by oid) from pg_policy
                   where c.relrowsecurity and polrelid = c.oid and polcmd in ('r', '*') and polqual is not null),
      'columns', (
        select json_agg(json_build_array(attnum, attname, atttypid::int8, attcollation::int8,
          case when attcollation not in (0, 100) then
            (select format('%s.%I', collnamespace::regnamespace, collname) from pg_collation where oid = attcollation) end,
          concat_ws(' ', attnum, a.xmin, case when attgenerated <> '' then
            (select oid from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)) end),
          coalesce(has_schema_privilege(n.oid, 'USAGE') and has_column_privilege(c.oid, attnum, 'SELECT'), false))
          order by attnum)
        from pg_attribute a where attrelid = c.oid and attnum > 0 and not attisdropped),
      'indexes', (
        select json_agg(json_build_object(
          'of', indrelid::int8,
          'unique', indisunique and indimmediate,
          'expressions', case when indrelid = c.oid then indexprs::text end,
          -- A column's name, or null for the next expression, or '' for a term that does not serve plain equality.
          'terms', (
            select json_agg(case when indkey[place] = 0 then null
                                 when indcollation[place] = attcollation and (opcdefault or opcname like '%pattern_ops')
                                 then attname else '' end order by place)
            from generate_series(0, indnkeyatts - 1) as place
            join pg_opclass o on o.oid = indclass[place]
            left join pg_attribute on (attrelid, attnum) = (indrelid, indkey[place]))) order by indexrelid)
        from pg_index
        where indrelid = any (c.oid || array(select json_array_elements_text(s.bulk)::oid))
          and indisvalid and indpred is null and (select relam from pg_class where oid = indexrelid) in (403, 405))
    ) order by c.oid)
    from sizes s join pg_class c on c.oid = s.root join pg_namespace n on n.oid = c.relnamespace),
  'functions', (
    select json_agg(json_build_object(
      'id', p.oid::int8,
      'schema', (select nspname from pg_namespace where oid = pronamespace),
      'name', proname,
      'language', (select lanname from pg_language where oid = prolang),
      'volatility', provolatile,
      'strict', proisstrict,
      'returns_set', proretset,
      'definer', prosecdef,
      'version', p.oid || ' ' || p.xmin,
      'search_path', (select substr(item, 13) from unnest(proconfig) as item where item like 'search\_path=%'),
      'types', array(select unnest(proargtypes)::int8),
      'names', array(select coalesce(name, '') from unnest(proargnames, proargmodes) as a(name, mode)
                     where coalesce(mode, 'i') in ('i', 'b', 'v')),
      'defaults', proargdefaults::text,
      'parsed_body', prosqlbody is not null,
      -- In hex, since an SQL_ASCII database's text need not be UTF-8.
      'body', case prolang when 14 then encode(textsend(prosrc), 'hex') end,
      'parts', (select array_remove(array[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn,
                                          aggmfinalfn]::oid[]::int8[], 0)
                from pg_aggregate where aggfnoid = p.oid)
    ) order by p.oid)
    from pg_proc p where p.oid = any ($3::oid[] || array(select oid from named where kind = 'f'))),
  'operators', (
    select json_agg(json_build_object(
      'id', o.oid::int8,
      'name', oprname,
      'left', oprleft::int8,
      'right', oprright::int8,
      'equality', oprname = '=' and coalesce(pg_operator_is_visible(o.oid), false) and exists (
        select from pg_amop join pg_opclass on opcfamily = amopfamily
        where amopopr = o.oid and amopmethod = 403 and amopstrategy = 3 and opcdefault)
    ) order by o.oid)
    from pg_operator o where o.oid = any ($4::oid[]))
)
