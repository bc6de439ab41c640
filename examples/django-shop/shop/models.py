"""The tables of shop.sql. They have the names that the Pagila sample database uses."""

from django.db import models


class Language(models.Model):
    language_id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=20)

    class Meta:
        managed = False
        db_table = "language"


class Film(models.Model):
    film_id = models.AutoField(primary_key=True)
    title = models.TextField()
    description = models.TextField(null=True)
    release_year = models.IntegerField(null=True)
    language = models.ForeignKey(Language, models.DO_NOTHING)
    rental_rate = models.DecimalField(max_digits=4, decimal_places=2)

    class Meta:
        managed = False
        db_table = "film"


class Actor(models.Model):
    actor_id = models.AutoField(primary_key=True)
    first_name = models.TextField()
    last_name = models.TextField()

    class Meta:
        managed = False
        db_table = "actor"


class FilmActor(models.Model):
    film = models.ForeignKey(Film, models.DO_NOTHING)
    actor = models.ForeignKey(Actor, models.DO_NOTHING)

    class Meta:
        managed = False
        db_table = "film_actor"


class Category(models.Model):
    category_id = models.AutoField(primary_key=True)
    name = models.TextField()

    class Meta:
        managed = False
        db_table = "category"


class FilmCategory(models.Model):
    film = models.ForeignKey(Film, models.DO_NOTHING)
    category = models.ForeignKey(Category, models.DO_NOTHING)

    class Meta:
        managed = False
        db_table = "film_category"


class Inventory(models.Model):
    """One copy of a film."""

    inventory_id = models.AutoField(primary_key=True)
    film = models.ForeignKey(Film, models.DO_NOTHING)
    store_id = models.IntegerField()

    class Meta:
        managed = False
        db_table = "inventory"


class Customer(models.Model):
    customer_id = models.AutoField(primary_key=True)
    first_name = models.TextField()
    last_name = models.TextField()

    class Meta:
        managed = False
        db_table = "customer"


class Rental(models.Model):
    rental_id = models.AutoField(primary_key=True)
    rental_date = models.DateTimeField()
    inventory = models.ForeignKey(Inventory, models.DO_NOTHING)
    customer = models.ForeignKey(Customer, models.DO_NOTHING)
    return_date = models.DateTimeField(null=True)
    staff_id = models.IntegerField()

    class Meta:
        managed = False
        db_table = "rental"
