create table category (id int primary key, name text not null);
create table product (
  id int primary key,
  category_id int not null references category,
  name text not null,
  price numeric(6, 2) not null,
  stock int not null check (stock >= 0)
);
create table review (
  id serial primary key,
  product_id int not null references product,
  stars int not null,
  text text not null
);
create index on product (category_id);
create index on review (product_id);

insert into category values (1, 'Tea'), (2, 'Teaware');
insert into product values
  (1, 1, 'Sencha', 6.50, 12), (2, 1, 'Assam', 4.80, 30), (3, 1, 'Rooibos', 3.90, 8),
  (4, 2, 'Iron teapot', 42.00, 3), (5, 2, 'Strainer', 5.20, 17);
insert into review (product_id, stars, text) values
  (1, 5, 'Grassy and sweet.'), (1, 4, 'Bitter if the water boils.'), (4, 5, 'Stays hot for an hour.');
