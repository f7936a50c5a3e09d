"""What a column's name says about it."""

import re


def words_of(name: str) -> str:
    """`customerID` and `Customer_Id` both give `customer id`."""
    return ' '.join(re.findall(r'[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+', name)).lower()


def last_word_in(words: str) -> re.Pattern[str]:
    """Matches a name that ends in one of these words, which `|` separates, or in one and a number."""
    return re.compile(rf'(^| )({words})( \d+)?$')


def any_word_in(words: str) -> re.Pattern[str]:
    """Matches a name with one of these words anywhere."""
    return re.compile(rf'(^| )({words})( |$)')


# Those whom a table is usually about, and those who appear in rows about others.
_SUBJECTS = (
    'patient|customer|cust|client|user|member|person|subject|participant|respondent|employee|worker|student|'
    'passenger|guest|buyer|borrower|applicant|cardholder|holder|subscriber|visitor|donor|tenant|household|'
    'kunde|kunden|cliente|paciente|paziente|usuario|utente|klant|mitarbeiter'
)
_OTHER_PEOPLE = (
    'manager|doctor|physician|surgeon|nurse|teacher|owner|contact|supervisor|driver|author|rep|clerk|'
    'salesperson|officer|spouse|mother|father|parent|guardian|recipient|sender|arzt|médecin|medico'
)
_NUMBERED = 'id|no|nr|num|number|key|code|ref|uuid'

ID = re.compile(r'^id |(^| )(id|uuid|guid)( \d+)?$')
# `PERSONID` or `orderid`, but not `paid`, `thyroid` or `maxbid`.
GLUED_ID = re.compile(
    r'(^| )(?!\w*(paid|valid|acid|lipid|grid|brid|rapid|solid|humid|covid|fluid|liquid|morbid|rigid|caid|'
    r'[ilmnry]oid)\b|(max|min|open|high|low|last|best|top|avg)?(bid|mid|kid|lid|aid|raid|a?void)\b)\w+id$'
)
# `GenderID` or `dept_id`: the number of a category, not of someone or something.
CATEGORY_ID = re.compile(
    r'((^| )(gender|sex|race|ethnicity|married|class|kind|level|grade|score|rating|priority|reason|method|'
    r'mode|channel|segment|tier|role|position|dept|department|education|language|currency|colou?r|country|'
    r'region)|status|type|category) ?id$'
)
POSTCODE = last_word_in('zip|(zip|post|postal) ?code|plz')
BIRTH = re.compile(r'birth|geb(urt|oren)|naissance|nacimiento|nascita|(^| )(dob|born|bday)( |$)')
DATED = re.compile(
    rf'date|datum|fecha|time|yyyy|(^| )(dt|day|month|period|ym|ymd|at|on)( |$)|{BIRTH.pattern}'
)
# `patient`, `customer_no` or `id_cliente`, but not `customer_type`.
SUBJECT = re.compile(rf'^(id )?({_SUBJECTS}|account)(s? ?({_NUMBERED}|name))?$|^mrn$')
OTHER_PERSON = re.compile(rf'(^| )({_OTHER_PEOPLE}) ?({_NUMBERED}|name)?$')
ANYONE = re.compile(rf'(^| )({_SUBJECTS}|{_OTHER_PEOPLE}|account|agent|emp|staff)|^(id|uuid|guid)$')
PERSONS_NAME = re.compile(rf'(^| )(full|{_SUBJECTS}|{_OTHER_PEOPLE}) ?name$')
FIRST_NAME = last_word_in('(fore|first |given |middle )name|vorname|prénom')
LAST_NAME = last_word_in('(sur|last |family |maiden )name|nachname')
ADDRESS = last_word_in(
    'address|addr|street|anschrift|adresse|adres|straße|strasse|dirección|indirizzo|endereço'
)
THING = any_word_in(
    'product|item|article|sku|model|brand|make|store|shop|branch|site|company|firm|vendor|supplier|merchant|'
    'campaign|route|flight|airline|airport|station|school|hospital|team|city|town|county|state|country|region'
)
QUANTITY = any_word_in(
    'amount|price|cost|value|total|sum|salary|income|revenue|sales|balance|budget|cap|population|count|size|'
    'bytes|volume|distance|area|duration|time|timestamp|date|epoch|ts|created|updated|at'
)
