-- The shop's tables, filled with made-up rows that are the same each time.

create table language (language_id serial primary key, name text not null);
create table category (category_id serial primary key, name text not null);
create table actor (actor_id serial primary key, first_name text not null, last_name text not null);
create table customer (customer_id serial primary key, first_name text not null, last_name text not null);
create table film (
  film_id serial primary key,
  title text not null,
  description text,
  release_year integer,
  language_id integer not null references language,
  rental_rate numeric(4, 2) not null
);
create table film_actor (
  id serial primary key,
  film_id integer not null references film,
  actor_id integer not null references actor,
  unique (film_id, actor_id)
);
create table film_category (
  id serial primary key,
  film_id integer not null references film,
  category_id integer not null references category,
  unique (film_id, category_id)
);
create table inventory (
  inventory_id serial primary key,
  film_id integer not null references film,
  store_id integer not null
);
create table rental (
  rental_id serial primary key,
  rental_date timestamptz not null,
  inventory_id integer not null references inventory,
  customer_id integer not null references customer,
  return_date timestamptz,
  staff_id integer not null
);

-- Django's migrations would index each foreign key too. Freshet follows them from a changed row to its pages.
create index on film (language_id);
create index on film_actor (actor_id);
create index on film_category (category_id);
create index on inventory (film_id);
create index on rental (inventory_id);
create index on rental (customer_id);

select setseed(0);
create function pg_temp.up_to(n integer) returns integer return 1 + floor(random() * n);

insert into language (name) values ('English'), ('French'), ('Japanese');
insert into category (name)
  select string_to_table('Adventure Animation Comedy Crime Dance Documentary Drama Fantasy '
                         'History Horror Musical Mystery Nature Romance Thriller Western', ' ');
insert into actor (first_name, last_name) select 'Actor', 'No. ' || n from generate_series(1, 200) n;
insert into customer (first_name, last_name) select 'Customer', 'No. ' || n from generate_series(1, 600) n;

insert into film (title, description, release_year, language_id, rental_rate)
  select format('The %s %s of %s', quality, thing, season), lower(format('A tale of one %s %s.', quality, thing)),
         1970 + pg_temp.up_to(50), pg_temp.up_to(3), pg_temp.up_to(5) - 0.01
  from string_to_table('Silent Frozen Hidden Last Golden Broken Distant Crooked Restless Narrow', ' ') quality,
       string_to_table('River Bridge Mill Ferry Valley Harbour Meadow Lantern Orchard Island', ' ') thing,
       string_to_table('March April May June July August September October November December', ' ') season;

insert into film_actor (film_id, actor_id)
  select film_id, pg_temp.up_to(200) from film, generate_series(1, 5) on conflict do nothing;
insert into film_category (film_id, category_id)
  select film_id, pg_temp.up_to(16) from film, generate_series(1, 2) on conflict do nothing;
insert into inventory (film_id, store_id) select film_id, pg_temp.up_to(2) from film, generate_series(1, 4);

-- Each copy has been rented once a month, and a few are still out.
insert into rental (rental_date, inventory_id, customer_id, return_date, staff_id)
  select taken, inventory_id, pg_temp.up_to(600),
         case when month < 4 or random() > 0.05 then taken + interval '3 days' end, 1
  from inventory, generate_series(1, 4) month, make_timestamptz(2022, month, 1 + inventory_id % 25, 12, 0, 0) taken;

analyze;
