def list_variants(shop, product):
    return shop.variants(product)
