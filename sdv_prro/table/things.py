"""Whether a column that is called just `name` lists things. It takes proof: any other may list people."""

import re

import pandas as pd

from sdv_prro.table.personal import MATCHING_SHARE, personal_sdtype

_KINDS = re.compile(
    r'\b(inc|ltd|llc|plc|gmbh|corp|corporation|company|group|holdings?|bank|insurance|motors|foods|'
    r'air|\w*air(lines?|ways)|airport|railways?|express|station|university|college|school|hospital|clinic|'
    r'hotel|restaurant|cafe|museum|library|store|market|club|fc|team|department|prix|cup|league|festival|'
    r'plan|basic|standard|premium|pro|plus|edition|series|model|sedan|coupe|wagon|suv|pack|kit|'
    r'\d+ ?(gb|ml|kg))\b'
)
_BRANDS = re.compile(
    r'\b(acura|alfa|amc|audi|bentley|bmw|buick|byd|cadillac|chevrolet|chevy|chrysler|citro[eë]n|dacia|datsun|'
    r'dodge|ferrari|fiat|ford|gmc|honda|hyundai|infiniti|isuzu|jaguar|jeep|kia|lexus|lincoln|mahindra|maruti|'
    r'maserati|mazda|merc|mercedes|mercury|mini|mitsubishi|nissan|oldsmobile|opel|peugeot|plymouth|pontiac|'
    r'porsche|renault|rover|saab|seat|[sš]koda|subaru|suzuki|tata|tesla|toyota|vauxhall|volkswagen|volvo|vw|'
    r'aeroflot|aerom[eé]xico|airasia|alaska|alitalia|allegiant|american|avianca|cathay|delta|easyjet|'
    r'emirates|etihad|eurowings|finnair|frontier|hawaiian|iberia|icelandair|indigo|jetblue|klm|latam|lingus|'
    r'lufthansa|norwegian|qantas|ryanair|sas|skywest|southwest|spicejet|spirit|swiss|transavia|united|virgin|'
    r'vistara|vueling|westjet)\b'
)
# Ford and Suzuki are families too, so one or two brands prove nothing.
_FEWEST_BRANDS = 3


def lists_things(distinct: pd.Series) -> bool:
    """Whether most of these texts name a brand or a kind of thing, and the others are not people either."""
    brands = distinct.str.lower().str.extract(_BRANDS, expand=False)
    has_brand = brands.notna() & (brands.nunique() >= _FEWEST_BRANDS)
    has_kind = distinct.str.lower().map(_KINDS.search).notna()
    others = distinct[~has_brand & ~has_kind]
    if len(others) > (1 - MATCHING_SHARE) * len(distinct) or personal_sdtype(others):
        return False
    # Lists of customers mix firms with people, so one text of several words is doubt enough. Models do not.
    are_products = has_brand.mean() >= MATCHING_SHARE and has_kind.mean() < 1 - MATCHING_SHARE
    return bool(are_products or not others.str.fullmatch(r'\D+ \D+').any())
