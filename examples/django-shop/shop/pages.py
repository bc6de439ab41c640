"""What each kind of page shows. There are no keys here, and nothing in the shop invalidates anything."""

from freshet.django import cached

from shop.models import Actor, Category, Customer, Film, Inventory, Rental

PAGE_SIZE = 20

Page = dict[str, object]


@cached()
def film_page(film_id: int) -> Page:
    film = Film.objects.values("title", "description", "release_year", "rental_rate", "language__name").get(pk=film_id)
    cast = Actor.objects.filter(filmactor__film=film_id).order_by("last_name", "pk")
    categories = Category.objects.filter(filmcategory__film=film_id).order_by("name", "pk")
    return {
        "film": film,
        "cast": list(cast.values("actor_id", "first_name", "last_name")),
        "categories": list(categories.values("category_id", "name")),
        "copies": Inventory.objects.filter(film=film_id).count(),
        "rented": Rental.objects.filter(inventory__film=film_id, return_date=None).count(),
    }


@cached()
def category_page(category_id: int, page: int) -> Page:
    films = Film.objects.filter(filmcategory__category=category_id).order_by("title", "pk")
    return {
        "category": Category.objects.values("category_id", "name").get(pk=category_id),
        "films": list(films.values("film_id", "title", "rental_rate")[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]),
        "pages": range(1, (films.count() - 1) // PAGE_SIZE + 2),
    }


@cached()
def actor_page(actor_id: int) -> Page:
    films = Film.objects.filter(filmactor__actor=actor_id).order_by("title", "pk")
    return {
        "actor": Actor.objects.values("first_name", "last_name").get(pk=actor_id),
        "films": list(films.values("film_id", "title", "release_year")),
    }


@cached()
def customer_page(customer_id: int) -> Page:
    rentals = Rental.objects.filter(customer=customer_id).order_by("-rental_date", "-pk")[:PAGE_SIZE]
    return {
        "customer": Customer.objects.values("first_name", "last_name").get(pk=customer_id),
        "rentals": list(rentals.values("rental_date", "return_date", "inventory__film_id", "inventory__film__title")),
    }
