-- Everything that the follower and `setup` need to know of some tables, as one JSON value from one snapshot.
-- It locks none of them, so a migration never blocks it.
-- $1: [{label, rank, nsp, rel}], the ways to read each table's name. $2: the publication. $3: further types.
with recursive
publication as (
  select p.oid, p.puballtables, p.xmin::text as version, to_jsonb(p) as options
  from pg_publication p where p.pubname = $2::name
),
roots as (
  select distinct on (w.label) w.label, c.oid
  from json_to_recordset($1::json) as w(label text, rank int, nsp name, rel name)
  join pg_class c on c.relname = w.rel and c.relkind in ('r', 'p', 'v', 'm', 'f')
  join pg_namespace n on n.oid = c.relnamespace
  left join unnest(current_schemas(false)) with ordinality as path(nsp, place) on path.nsp = n.nspname
  where n.nspname = w.nsp or (w.nsp is null and path.place is not null)
  order by w.label, w.rank, path.place
),
relations(oid) as (
  select oid from roots
  union select r.prrelid from pg_publication_rel r join publication p on p.oid = r.prpubid
  union select i.inhrelid from relations r join pg_inherits i on i.inhparent = r.oid
),
columns as (
  select a.attrelid, a.attnum, a.attname, a.atttypid, a.attgenerated, a.xmin::text as version,
         a.attcollation in (select oid from pg_collation where not collisdeterministic) as folding
  from relations r join pg_attribute a on a.attrelid = r.oid and a.attnum > 0 and not a.attisdropped
),
types(oid) as (
  select atttypid from columns
  union select unnest($3::oid[])
  union select part.oid from types u join pg_type t on t.oid = u.oid cross join lateral (
    select t.typbasetype
    union all select t.typelem
    union all select rngsubtype from pg_range where t.oid in (rngtypid, rngmultitypid)
    union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0
  ) as part(oid) where part.oid <> 0
)
select json_build_object(
  'roots', (select json_object_agg(label, oid::int8 order by label) from roots),
  'publication', (
    select json_build_object(
      'version', p.oid || ' ' || p.version,
      'complete', p.options @> '{"pubinsert": true, "pubupdate": true, "pubdelete": true, "pubtruncate": true,
                                 "pubviaroot": false}',
      'generated', p.options @> '{"pubgencols": "s"}',
      'owned', pg_has_role((p.options ->> 'pubowner')::oid, 'USAGE'),
      'comment', obj_description(p.oid, 'pg_publication'),
      'blanket', (
        select json_agg(c.oid::int8 order by c.oid) from pg_class c
        where (p.puballtables or exists (select from pg_publication_namespace where pnpubid = p.oid))
          and c.relkind in ('r', 'p') and c.relpersistence = 'p'
          and (p.puballtables
               or c.relnamespace in (select pnnspid from pg_publication_namespace where pnpubid = p.oid))))
    from publication p),
  'trigger', (
    select min(f.prosrc) from pg_event_trigger e join pg_proc f on f.oid = e.evtfoid
    where e.evtname in ($2::name || '_ddl_end', $2::name || '_ddl_drop') and e.evtenabled = 'A' having count(*) = 2),
  'relations', (
    select json_agg(json_build_object(
      'id', c.oid::int8,
      'name', format('%I.%I', n.nspname, c.relname),
      'kind', c.relkind,
      'permanent', c.relpersistence = 'p',
      'partition', c.relispartition,
      'owned', pg_has_role(c.relowner, 'USAGE'),
      'owner', c.relowner::regrole::text,
      'identity', c.relreplident,
      'parents', (select json_agg(inhparent::int8 order by inhseqno) from pg_inherits where inhrelid = c.oid),
      'columns', own.list,
      -- The row type's xmin moves with a rename, and a column's with any change to it. TRUNCATE, VACUUM and most
      -- other harmless commands move neither.
      'version', md5(concat_ws(' ', c.relkind, c.relpersistence, own.versions,
        (select xmin::text from pg_type where oid = c.reltype),
        (select string_agg(xmin::text, ',' order by inhseqno) from pg_inherits where inhrelid = c.oid),
        (select string_agg(d.oid::text, ',' order by d.adnum) from pg_attrdef d
         join pg_attribute a on (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
         where d.adrelid = c.oid and a.attgenerated <> ''))),
      -- A partition can compute a column in its own way, which its parent does not show.
      'frame', md5(concat_ws(' ', c.relkind, c.relpersistence,
        (select xmin::text from pg_type where oid = c.reltype),
        (select string_agg(xmin::text, ',' order by inhseqno) from pg_inherits where inhrelid = c.oid),
        (select string_agg(d.oid::text, ',' order by d.adnum) from pg_attrdef d
         join pg_attribute a on (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
         where d.adrelid = c.oid and a.attgenerated <> '' and a.attinhcount > 0))),
      'keys', (
        select json_agg(json_build_object(
          'name', (select relname from pg_class where oid = i.indexrelid),
          'primary', i.indisprimary,
          'chosen', i.indisreplident,
          'columns', (select json_agg(attname order by attnum) from pg_attribute
                      where attrelid = c.oid and attnum = any ((i.indkey::int2[])[0:i.indnkeyatts - 1])))
          order by i.indexrelid)
        from pg_index i
        where i.indrelid = c.oid and (i.indisprimary or i.indisreplident) and i.indimmediate and i.indisvalid),
      'entry', (
        select json_build_object('version', r.oid::text, 'filtered', r.prqual is not null or r.prattrs is not null)
        from pg_publication_rel r join publication p on p.oid = r.prpubid where r.prrelid = c.oid),
      'others', (
        select json_agg(json_build_object('column_list', covering.column_list,
                                          'generated', to_jsonb(o) @> '{"pubgencols": "s"}') order by o.oid)
        from pg_publication o cross join lateral (
          select bool_or(column_list) as column_list from (
            select false as column_list where o.puballtables
            union all select r.prattrs is not null from pg_publication_rel r
              where r.prpubid = o.oid and r.prrelid in (select c.oid union select pg_partition_ancestors(c.oid))
            union all select false from pg_publication_namespace s join pg_class a on a.relnamespace = s.pnnspid
              where s.pnpubid = o.oid and a.oid in (select c.oid union select pg_partition_ancestors(c.oid))
          ) as ways
        ) as covering
        where o.pubname <> $2::name and (o.pubupdate or o.pubdelete) and covering.column_list is not null)
    ) order by c.oid)
    from relations r
    join pg_class c on c.oid = r.oid
    join pg_namespace n on n.oid = c.relnamespace
    left join (
      select attrelid, string_agg(attnum || ':' || version, ',' order by attnum) as versions,
             json_agg(json_build_array(attname, atttypid::int8, attgenerated, folding) order by attnum) as list
      from columns group by attrelid
    ) as own on own.attrelid = c.oid
    where c.relpersistence <> 't'),
  'types', (
    select json_agg(json_build_object(
      'id', t.oid::int8,
      'name', format_type(t.oid, -1),
      'base', t.typbasetype::int8,
      'array', t.typcategory = 'A' and t.typelem <> 0 and t.typlen = -1 and t.typstorage <> 'p',
      -- In hex, since an SQL_ASCII database's labels need not be UTF-8.
      'labels', (select json_agg(encode(textsend(enumlabel::text), 'hex') order by enumsortorder)
                 from pg_enum where enumtypid = t.oid),
      'fields', (select string_agg(attname, ',' order by attnum) from pg_attribute
                 where attrelid = t.typrelid and attnum > 0),
      'parts', (
        select json_agg(part.oid::int8 order by part.place) from (
          select t.typelem, 0
          union all select rngsubtype, 0 from pg_range where t.oid in (rngtypid, rngmultitypid)
          union all select atttypid, attnum from pg_attribute where attrelid = t.typrelid and attnum > 0
        ) as part(oid, place) where part.oid <> 0)
    ) order by t.oid)
    from types u join pg_type t on t.oid = u.oid)
)
