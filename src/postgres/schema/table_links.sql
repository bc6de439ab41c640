-- A row for each unique index and each foreign key of one column. Only a foreign key has a table and a column there.
select i.indrelid::regclass::text, a.attname, null::text, null::name
from pg_index i
join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[0]
where i.indisunique and i.indisvalid and i.indnkeyatts = 1 and i.indpred is null
union
select k.conrelid::regclass::text, a.attname, k.confrelid::regclass::text, target.attname
from pg_constraint k
join pg_attribute a on a.attrelid = k.conrelid and a.attnum = k.conkey[1]
join pg_attribute target on target.attrelid = k.confrelid and target.attnum = k.confkey[1]
where k.contype = 'f' and cardinality(k.conkey) = 1
order by 1, 2, 3, 4
