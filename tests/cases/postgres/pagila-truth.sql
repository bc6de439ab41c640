-- For each key of pagila.toml: a hash of the value that an application would cache, and a hash of the versions of the
-- rows that it is made from. Keys that are missing here have no rows.
with
f as (select *, hashtext('f' || ctid::text || xmin::text)::int8 as v, hashtext(film::text)::int8 as whole from film),
i as (select *, hashtext('i' || ctid::text || xmin::text)::int8 as v from inventory),
r as (select *, hashtext('r' || ctid::text || xmin::text)::int8 as v from rental),
rented as (
  select r.customer_id, r.rental_id, r.return_date, f.title, r.v + i.v + f.v as v
  from r join i using (inventory_id) join f using (film_id)
),
listed as (
  select category_id, title, (row_number() over (partition by category_id order by title, film_id) - 1) / 25 as page,
         sum(f.v + hashtext(fc.ctid::text || fc.xmin::text)) over (partition by category_id) as v
  from film_category fc join f using (film_id)
)
select 'film:' || film_id, whole, v from f
union all
select 'customer:email:' || email, sum(hashtext(customer::text)), sum(hashtext(ctid::text || xmin::text))
from customer where email is not null group by email
union all
select 'filmpage:' || film_id, sum(value), sum(v) from (
  select film_id, whole, v from f
  union all
  select film_id, hashtext(a.first_name || a.last_name), hashtext(concat(a.ctid, a.xmin, fa.ctid, fa.xmin))
  from film_actor fa join actor a using (actor_id)
  union all
  select film_id, hashtext(c.name), hashtext(concat(c.ctid, c.xmin, fc.ctid, fc.xmin))
  from film_category fc join category c using (category_id)
) as part(film_id, value, v) group by film_id
union all
select 'rentals:' || customer_id, sum(hashtext(concat(rental_id, title, return_date is null))), sum(v)
from rented group by customer_id
union all
select 'stock:' || film_id || ':' || store_id, count(*) filter (where not coalesce(out, false)), sum(i.v + coalesce(use.v, 0))
from i left join (select inventory_id, bool_or(return_date is null) as out, sum(v) as v from r group by 1) as use
  using (inventory_id)
group by film_id, store_id
union all
select 'paid:' || customer_id, sum(amount), sum(hashtext(concat(tableoid, ctid, xmin))) from payment group by customer_id
union all
select 'top10:films',
  (select hashtext(string_agg(title, ',')) from (select title from rented group by title order by count(*) desc, title limit 10) t),
  (select sum(v) from f) + (select sum(v) from i) + (select sum(v) from r)
union all
select 'title-exists:' || lower(title), 1, sum(v) from f group by lower(title)
union all
select 'category:' || category_id || ':page:' || page, sum(hashtext(title)), min(v) from listed group by category_id, page
union all
select 'search:' || md5(word), sum(hashtext(title)) filter (where title || description ilike '%' || word || '%'), sum(v)
from f, unnest(array['drama', 'seven']) as word group by word
