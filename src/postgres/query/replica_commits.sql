-- On a replica: the transactions that have committed here, although the primary's snapshot $1 does not show them.
with here as materialized (select pg_snapshot_xmax(pg_current_snapshot())::text::int8 as next)
select id from here, lateral (
  select pg_snapshot_xip($1::pg_snapshot)::text::int8
  union all select generate_series(pg_snapshot_xmax($1::pg_snapshot)::text::int8, next - 1)
) as unseen(id)
where case when id < next then pg_xact_status(id::text::xid8) = 'committed' end
