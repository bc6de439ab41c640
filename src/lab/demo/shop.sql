create table brand (id int primary key, name text not null);
create table product (
  id int primary key,
  sku varchar(20) not null unique,
  brand_id int not null,
  name text not null,
  price numeric(8, 2) not null,
  foreign key (brand_id) references brand (id) on delete cascade
);

insert into brand values (1, 'Highland'), (2, 'Harbour');
insert into product values
  (1, 'TEA-1', 1, 'Green tea', 4.50),
  (2, 'TEA-2', 1, 'Black tea', 3.90),
  (3, 'POT-1', 2, 'Teapot', 24.00);
