-- For each key of pagila.toml, a hash of the value that an application would cache. Keys that are missing have no rows.
with
f as (select film.*, crc32(concat_ws('|', film_id, title, description, rental_rate, language_id)) as whole from film),
rented as (select customer_id, rental_id, return_date, title from rental join inventory using (inventory_id) join film using (film_id)),
listed as (
  select category_id, title, (row_number() over (partition by category_id order by title, film_id) - 1) div 25 as page
  from film_category join film using (film_id)
)
select concat('film:', film_id), whole from f
union all
select concat('customer:email:', email), sum(crc32(concat_ws('|', customer_id, active, store_id)))
from customer where email is not null group by email
union all
select concat('filmpage:', film_id), sum(whole) from (
  select film_id, whole from f
  union all
  select film_id, crc32(concat(actor_id, first_name, last_name)) from film_actor join actor using (actor_id)
  union all
  select film_id, crc32(name) from film_category join category using (category_id)
) as part group by film_id
union all
select concat('rentals:', customer_id), sum(crc32(concat(rental_id, title, return_date is null))) from rented group by customer_id
union all
select concat('stock:', film_id, ':', store_id),
  sum(inventory_id not in (select inventory_id from rental where return_date is null))
from inventory group by film_id, store_id
union all
select concat('paid:', customer_id), sum(amount * 100) from payment group by customer_id
union all
select 'top10:films', sum(crc32(title))
from (select title from rented group by title order by count(*) desc, title limit 10) as top
union all
select distinct concat('title-exists:', lower(title)), 1 from film
union all
select concat('category:', category_id, ':page:', page), sum(crc32(title)) from listed group by category_id, page
union all
select concat('search:', md5(word)), sum(if(concat(title, description) like concat('%', word, '%'), crc32(title), 0))
from film, (select 'drama' as word union all select 'seven') as words group by word
