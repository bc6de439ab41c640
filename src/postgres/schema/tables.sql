-- A row for each key column of each of the application's tables, or one with a NULL for a table that has no key.
select plain.name, case when c.relname ~ '[."]|^\s|\s$' or n.nspname ~ '[."]|^\s' then c.oid::regclass::text
                        else plain.name end, a.attname, c.oid::regclass, quote_ident(a.attname), n.nspname, c.relname,
       coalesce(n.nspname = current_schema(), false)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
cross join lateral (
  select case when pg_table_is_visible(c.oid) then c.relname::text else n.nspname || '.' || c.relname end
) as plain(name)
left join lateral (
  select (indkey::int2[])[0:indnkeyatts - 1] as columns from pg_index
  where indrelid = c.oid and indisunique and indisvalid and indpred is null and indexprs is null
  order by indisprimary desc, indnkeyatts, indexrelid limit 1
) as key on true
left join lateral unnest(key.columns) with ordinality as k(attnum, place) on true
left join pg_attribute a on a.attrelid = c.oid and a.attnum = k.attnum
where c.relkind in ('r', 'p') and c.relpersistence = 'p' and not c.relispartition
  and n.nspname !~ '^(pg_|information_schema$)'
  and coalesce(obj_description(c.oid, 'pg_class'), '') not like 'freshet format %'
  and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
order by plain.name, c.oid, k.place
