"""Whole jobs of a household or a small business, on which the host has been tuned. They are model-written."""

import csv
import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from random import Random

from work_kit import Check, Job, Row, archive, blob, has, lines, number, pdf, table, word, workbook

Files = dict[str, bytes | str]

FIRST = [
    "Alma",
    "Bruno",
    "Carys",
    "Dev",
    "Edith",
    "Farid",
    "Greta",
    "Hamish",
    "Imani",
    "Jonas",
    "Keiko",
    "Lorcan",
    "Mirela",
    "Nuno",
    "Odile",
    "Pavel",
    "Quinn",
    "Rosalind",
    "Soren",
    "Tamsin",
    "Umar",
    "Verity",
    "Wendell",
    "Ximena",
    "Yusuf",
    "Zelda",
    "Anouk",
    "Barnaby",
    "Cosima",
    "Dermot",
    "Elke",
    "Fintan",
    "Gwen",
    "Hector",
    "Isla",
    "Jasper",
    "Kirsty",
    "Leopold",
    "Marnie",
    "Nikhil",
]
STEMS = ["Ash", "Brack", "Cul", "Dun", "Fenn", "Garr", "Hollin", "Kest", "Lud", "Marl", "Orms", "Pell"]
ENDS = ["avel", "bury", "combe", "drake", "holt", "lowe", "mere", "wick"]
SAYS_NO = r"\b(no|not|none|nothing|never|cannot|unable|missing|without|absent|lacks?|only|blank|neither)\b|n['’]t\b"


def people(rng: Random, count: int) -> list[tuple[str, str]]:
    """No two have the same surname, and up to forty no two have the same first name."""
    firsts = rng.sample(FIRST, len(FIRST))
    lasts = rng.sample([stem + end for stem in STEMS for end in ENDS], count)
    return [(firsts[i % len(firsts)], last) for i, last in enumerate(lasts)]


def days(rng: Random, start: date, span: int, count: int) -> list[date]:
    return sorted(start + timedelta(rng.randrange(span)) for _ in range(count))


def money(cents: int, sign: str = ".") -> str:
    return f"{cents / 100:.2f}".replace(".", sign)


def amount(cents: int) -> str:
    """Like `number`, and also with the thousands set off as on the continent."""
    whole, rest = divmod(cents, 100)
    if whole < 1000:
        return number(cents / 100)
    tail = number(rest / 100).removeprefix(r"(?<![\d.])0")
    return rf"(?<![\d.]){whole // 1000}[.,'\s]?{whole % 1000:03}{tail}"


def same_cell(got: str, want: object) -> bool:
    try:
        return abs(float(got.replace("£", "")) - float(str(want))) < 0.001
    except ValueError:
        return got.strip().lower() == str(want).strip().lower()


def cells(text: str) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(text)) if any(cell.strip() for cell in row)]


def same_row(got: Sequence[str], want: Row) -> bool:
    width = max(len(got), len(want))
    return all(same_cell(g, w) for g, w in zip([*got, *[""] * width][:width], [*want, *[""] * width], strict=False))


def grid(rows: Sequence[Row]) -> Check:
    """These rows in this order, however they are quoted and however their numbers are written."""

    def check(text: str) -> bool:
        got = cells(text)
        return len(got) == len(rows) and all(same_row(g, w) for g, w in zip(got, rows, strict=True))

    return check


def paged(paragraphs: Sequence[str], per_page: int = 40) -> bytes:
    text = [line for paragraph in paragraphs for line in [*textwrap.wrap(paragraph, 82), ""]]
    return pdf(*("\n".join(text[at : at + per_page]) for at in range(0, len(text), per_page)))


def at(path: str) -> str:
    return "(?i)" + re.escape(path)


def vet_spending() -> Job:
    rng = Random(101)
    shops = [
        ("CARD GREENLOFT FOODS 2231", 900, 8800),
        ("CARD GREENLOFT FOODS 2231", 900, 8800),
        ("CARD TARNSIDE FUEL", 2500, 6500),
        ("CARD THE COPPER LADLE CAFE", 320, 1900),
        ("CARD PAWPATCH PET SUPPLIES", 600, 3400),
        ("CARD WILLOWBANK DENTAL", 2600, 7000),
        ("ONLINE PARCELNOOK", 500, 5200),
    ]
    moves = []
    for day in days(rng, date(2024, 1, 1), 366, 230):
        name, low, high = rng.choice(shops)
        moves.append((day, name, -rng.randint(low, high)))
    vet = [rng.randint(2400, 16000) for _ in range(9)]
    for day, cents in zip(days(rng, date(2024, 1, 8), 350, 9), vet, strict=True):
        moves.append((day, rng.choice(["CARD OTTERBECK VETS", "CARD Otterbeck Vets Ltd 0447"]), -cents))
    for month in range(1, 13):
        moves += [(date(2024, month, 1), "SO RENT", -78000), (date(2024, month, 26), "SALARY LANTERNWORKS", 171240)]
    rows: list[Row] = [["Date", "Description", "Paid out", "Paid in", "Balance"]]
    balance = 214055
    for day, name, cents in sorted(moves):
        balance += cents
        out, paid_in = (money(-cents), "") if cents < 0 else ("", money(cents))
        rows.append([f"{day:%d/%m/%Y}", name, out, paid_in, money(balance)])
    files: Files = {
        "Transactions_00418822_2024.csv": table(rows),
        "biscuit at the beach.jpg": blob("biscuit"),
        "to do.txt": "worming tablets\nring about the gutter\nlibrary books back\n",
    }
    prompt = "The dog is costing us a fortune. Going by the bank download, how much did we pay the vets in 2024?"
    return Job("vet-spending", files, [prompt], says=[amount(sum(vet))])


def choir_subs() -> Job:
    rng = Random(102)
    singers = people(rng, 58)
    owing = sorted(rng.sample(range(58), 5))
    rows: list[Row] = [["Harbour Voices - subscriptions 2024/25"], [], ["Name", "Voice", "Autumn", "Spring", "Notes"]]
    for i, (first, last) in enumerate(singers):
        note = rng.choice([None] * 7 + ["pays cash", "has folder 2", "needs a lift"])
        voice = rng.choice(["Soprano", "Alto", "Tenor", "Bass"])
        rows.append([f"{first} {last}", voice, 45, None if i in owing else 45, note])
    files: Files = {
        "Choir subs 24-25.xlsx": workbook(Subs=rows),
        "spring programme.docx": word("Spring concert", "Part one: sea songs", "Interval", "Part two: folk songs"),
        "rehearsal dates.txt": "Tuesdays 7.30 in the chapel hall. No rehearsal at half term.\n",
    }
    paid = [last for i, (_, last) in enumerate(singers) if i not in owing]
    return Job(
        "choir-subs",
        files,
        ["who still hasn't paid their choir subs for spring? just need the names so I can nudge them"],
        says=[singers[i][1] for i in owing],
        omits=paid,
    )


def stall_best_seller() -> Job:
    rng = Random(103)
    goods = {
        "Sourdough loaf": 450,
        "Cinnamon bun": 280,
        "Cheese scone": 190,
        "Lemon tart": 360,
        "Rye loaf": 420,
        "Flapjack": 150,
        "Focaccia": 390,
    }
    rows: list[Row] = [["date", "market", "item", "qty", "unit price"]]
    taken: Counter[str] = Counter()
    for week in range(26):
        for market, shift in [("Quayside", 0), ("Corn Hall", 1)]:
            for item in rng.sample(sorted(goods), 6):
                qty = rng.randint(4, 30) + (11 if item == "Lemon tart" else 0)
                taken[item] += qty * goods[item]
                rows.append([date(2025, 1, 4) + timedelta(7 * week + shift), market, item, qty, money(goods[item])])
    files: Files = {
        "stall sales jan-jun.csv": table(rows),
        "allergens.txt": "All bakes contain wheat except the flapjack (oats). Lemon tart: egg, milk.\n",
        "banner_v2.png": blob("banner"),
    }
    best, cents = taken.most_common(1)[0]
    prompt = "Which of my bakes has brought in the most money at the stall, and how much was it?"
    return Job("stall-best-seller", files, [prompt], says=[best.split()[0], amount(cents)])


def class_average() -> Job:
    rng = Random(104)
    pupils = iter(people(rng, 78))
    sheets: dict[str, list[Row]] = {}
    forces: list[int] = []
    for form in ["8A", "8B", "8C"]:
        sheets[form] = [["Surname", "First name", "Cells test /50", "Forces test /50", "Acids test /50"]]
        for i in range(26):
            first, last = next(pupils)
            marks = [rng.randint(14, 49) for _ in range(3)]
            sheets[form].append([last, first, marks[0], "abs" if i == 9 else marks[1], marks[2]])
            if form == "8B" and i != 9:
                forces.append(marks[1])
    mean = sum(forces) / len(forces)
    files: Files = {
        "Y8 science markbook.xlsx": workbook(**sheets),
        "forces lesson plan.docx": word("Forces, lesson 3", "Starter: tug of war.", "Practical: newton meters."),
        "seating 8B.png": blob("seating"),
    }
    forms = [number(mean), number(round(mean, 1)), number(mean * 2), number(round(mean * 2, 1))]
    prompt = "What was 8B's average mark on the forces test? Leave out anyone who was absent."
    return Job("class-average", files, [prompt], says=["|".join(forms)])


def not_replied() -> Job:
    rng = Random(105)
    guests = people(rng, 38)
    silent = rng.sample(guests, 4)
    invited: list[Row] = [["Name", "How we know them"]]
    invited += [[f"{first} {last}", rng.choice(["family", "work", "bowls", "neighbour"])] for first, last in guests]
    answered = [guest for guest in rng.sample(guests, 38) if guest not in silent]
    replies: list[Row] = [["Timestamp", "Your name", "Are you coming?", "Dietary needs"]]
    for day, (first, last) in zip(days(rng, date(2025, 4, 2), 25, 34), answered, strict=True):
        stamp = f"{day} {rng.randint(8, 22):02}:{rng.randint(0, 59):02}"
        diet = rng.choice(["", "", "", "vegetarian", "no nuts"])
        replies.append([stamp, f"{first} {last}", rng.choice(["Yes"] * 5 + ["Sorry, no"]), diet])
    files: Files = {
        "invite list.xlsx": workbook(Invited=invited),
        "Dad's 70th RSVP (Responses).csv": table(replies),
        "playlist ideas.txt": "something with brass\nthe waltz from their wedding\n",
    }
    coming = [str(row[1]).split()[1] for row in replies[1:] if row[2] == "Yes"]
    prompt = "Check the invite list against the RSVPs for Dad's party - who haven't we heard from at all?"
    return Job("not-replied", files, [prompt], says=[last for _, last in silent], omits=coming)


def haushaltsbuch() -> Job:
    rng = Random(106)
    kinds = {
        "Lebensmittel": ["Markt Sonnenhof", "Bäckerei Krümelwerk", "Frischeck"],
        "Drogerie": ["Drogerie Blütenweiß"],
        "Auto": ["Tankstelle Nordkreis", "Parkhaus Mitte"],
        "Freizeit": ["Kino Lichtfang", "Hallenbad", "Café Tüpfel"],
    }
    rows: list[Row] = [["Datum", "Wo", "Kategorie", "Betrag (€)"]]
    total = 0
    for day in days(rng, date(2025, 1, 1), 120, 150):
        kind, cents = rng.choice([*kinds, "Lebensmittel", "Lebensmittel"]), rng.randint(280, 6400)
        rows.append([f"{day:%d.%m.%Y}", rng.choice(kinds[kind]), kind, money(cents, ",")])
        total += cents if kind == "Lebensmittel" and day.month == 3 else 0
    files: Files = {
        "Haushaltsbuch 2025.csv": "\ufeff" + table(rows, ";").replace("\n", "\r\n"),
        "Müllkalender.pdf": pdf("Abfuhrtermine\nRestmüll: jeden zweiten Dienstag\nPapier: erster Freitag im Monat"),
        "Einkaufszettel.txt": "Milch\nÄpfel\nSpülmittel\n",
    }
    prompt = "Wie viel haben wir im März eigentlich für Lebensmittel ausgegeben?"
    return Job("haushaltsbuch", files, [prompt], says=[amount(total)])


def raise_prices() -> Job:
    rng = Random(107)
    ranges = {
        "Herbs": ["Basil", "Chives", "Dill", "Lovage", "Mint", "Oregano", "Parsley", "Rosemary", "Sage", "Thyme"],
        "Pots": ["Terracotta 12cm", "Terracotta 20cm", "Glazed, blue", "Glazed, green", "Herb trough", "Long tom"],
        "Shrubs": ["Box", "Camellia", "Daphne", "Fuchsia", "Hebe", "Lilac", "Skimmia", "Viburnum", "Weigela"],
        "Tools": ["Trowel", "Hand fork", "Dibber", "Secateurs", "Pot brush", "Twine", "Kneeler"],
        "Bulbs": ["Allium", "Crocus", "Fritillary", "Hyacinth", "Iris", "Narcissus", "Snowdrop", "Tulip"],
    }
    goods = [(item, kind) for kind, items in ranges.items() for item in items]
    rng.shuffle(goods)
    old: list[Row] = [["Code", "Item", "Category", "Price", "In stock"]]
    new = list(old)
    for i, (item, kind) in enumerate(goods):
        cents, stock = rng.randint(5, 36) * 50, rng.randint(0, 40)
        old.append([f"N{210 + i}", item, kind, money(cents), stock])
        new.append([f"N{210 + i}", item, kind, money(cents * 11 // 10 if kind == "Pots" else cents), stock])
    files: Files = {
        "pricelist.csv": table(old),
        "opening hours.txt": "Wed to Sun, 9 to 5. Closed in January.\n",
        "polytunnel.jpg": blob("polytunnel"),
    }
    prompt = "Our supplier's gone up again. Put everything in the Pots category up 10% in pricelist.csv please."
    return Job("raise-prices", files, [prompt], writes={"pricelist.csv": grid(new)})


def mark_paid() -> Job:
    rng = Random(108)
    clients = ["Mossgate Press", "Tern & Tiller", "Juniper Row Studio", "Halfpenny Cycles", "Oakum Theatre"]
    old: list[Row] = [["Invoice", "Client", "Sent", "Amount", "Status"]]
    new = list(old)
    for i, day in enumerate(days(rng, date(2025, 1, 6), 200, 36)):
        client = "Bellwether Maps" if i in (5, 17, 27, 33) else rng.choice(clients)
        row = [f"INV-{301 + i}", client, f"{day:%d %b %Y}", rng.randint(12, 140) * 10]
        status = "Unpaid" if i in (24, 27, 30, 32, 33, 35) else "Paid"
        old.append([*row, status])
        new.append([*row, "Paid" if i in (27, 30, 33) else status])
    rates: list[Row] = [["Work", "Day rate"], ["Illustration", 320], ["Layout", 280]]
    files: Files = {
        "invoice tracker.xlsx": workbook(Invoices=old, Rates=rates),
        "portfolio notes.txt": "add the harbour map\nreshoot the menu job\n",
        "logo.png": blob("logo"),
    }
    prompt = "Bellwether have finally paid everything they owed, and INV-331 came in too. Can you update my tracker?"
    return Job("mark-paid", files, [prompt], writes={"invoice tracker.xlsx": grid(new + rates)})


def newsletter_doubles() -> Job:
    rng = Random(109)
    readers = people(rng, 70)
    signups = readers + rng.sample(readers, 9)
    rng.shuffle(signups)
    old: list[Row] = [["Name", "Email", "Signed up"]]
    new, seen = list(old), set()
    for day, (first, last) in zip(days(rng, date(2024, 2, 1), 400, 79), signups, strict=True):
        row = [f"{first} {last}", f"{first}.{last}@example.org".lower(), day]
        old.append(row)
        if last not in seen:
            new.append(row)
        seen.add(last)
    files: Files = {
        "newsletter signups.csv": table(old),
        "June newsletter draft.docx": word("News from the bookshop", "Our poetry evening is back this summer."),
        "window display.jpg": blob("window"),
    }
    prompt = (
        "Some people have signed up to the newsletter twice and are getting it twice. "
        "Take the repeats out of the signup list, keep their first one."
    )
    return Job("newsletter-doubles", files, [prompt], writes={"newsletter signups.csv": grid(new)})


def mileage_log() -> Job:
    rng = Random(110)
    places = {"Eskby": 22, "Thornholme": 35, "Wrayfoot": 14, "Nether Calder": 41}
    old: list[Row] = [["Date", "Destination", "Purpose", "Miles"]]
    for day in days(rng, date(2025, 2, 3), 95, 34):
        place = rng.choice(sorted(places))
        old.append([day, place, rng.choice(["Tuning", "Repair", "Valuation"]), places[place]])
    trips = [("2025-05-12", "Skelwick", 27), ("2025-05-14", "Eskby", 22), ("2025-05-16", "Port Averill", 58)]

    def check(text: str) -> bool:
        got = cells(text)
        added = [row for row in got[len(old) :] if len(row) == 4]
        found = all(any(r[0] == d and p in r[1] and same_cell(r[3], m) for r in added) for d, p, m in trips)
        return len(got) == len(old) + 3 and found and grid(old)(table(got[: len(old)]))

    files: Files = {
        "mileage 2025.csv": table(old),
        "phone note.txt": (
            "trips not logged yet\n\nMon 12 May - Skelwick, tuning, 27 miles\nWed 14th Eskby again (repair) 22\n"
            "order felt + bass strings!!\nFri 16 May valuation out at Port Averill, 58 miles\n"
        ),
        "piano tuning prices.pdf": pdf("Prices\nTuning 75\nPitch raise 110\nValuation 40"),
    }
    prompt = "I jotted last week's trips in my phone note. Add them to the bottom of the mileage log, same format."
    return Job("mileage-log", files, [prompt], writes={"mileage 2025.csv": check})


def lease_facts() -> Job:
    rng = Random(111)
    topics = [
        "the gas appliances",
        "the smoke alarms",
        "the garden",
        "the shared stairway",
        "the refuse store",
        "the windows",
        "the drains",
        "the furniture",
        "the carpets",
        "the meters",
        "the locks",
        "the loft",
        "the parking space",
        "the cycle store",
        "the aerial",
        "the boiler",
        "the extractor fans",
        "the walls and ceilings",
        "the kitchen appliances",
        "the balcony",
        "the gutters",
        "the light fittings",
        "the entry phone",
        "the bathroom fittings",
        "the curtains and blinds",
        "the radiators",
        "the shed",
    ]
    wording = [
        (
            "The Tenant shall use {} in a reasonable and tenant-like manner and shall not permit any visitor to do "
            "otherwise. Fair wear and tear is excepted."
        ),
        (
            "Any defect in {} must be reported to the Agent as soon as it is noticed. The Tenant shall not instruct a "
            "contractor except in an emergency."
        ),
        (
            "The Landlord may inspect {} at a reasonable hour on giving 24 hours of warning, and may bring a "
            "qualified person for that purpose."
        ),
        (
            "No alteration shall be made to {} without the written consent of the Landlord, which shall not be "
            "unreasonably withheld or delayed."
        ),
        (
            "The condition of {} at the start of the term is recorded in the Inventory, which the Tenant accepts "
            "unless it is disputed within the first week."
        ),
    ]
    clauses = [(t.removeprefix("the "), [w.format(t) for w in rng.sample(wording, 4)]) for t in topics]
    clauses.insert(0, ("rent", ["The rent is £935 a month, payable in advance on the first day of each month."]))
    deposit = "The Tenant has paid a deposit of £1,075, which is held in an approved scheme until the tenancy ends."
    clauses.insert(8, ("deposit", [deposit, "No interest is payable to the Tenant on that sum."]))
    ending = [
        "The Tenant may end this tenancy by giving the Agent not less than seven weeks' notice in writing.",
        "The Landlord may end it by giving the Tenant not less than four months' notice in writing.",
    ]
    clauses.insert(23, ("ending the tenancy", ending))
    text = ["TENANCY AGREEMENT", "Flat 3, 18 Sallow Court. Agent: Lintel & Latch Lettings. Tenant: Odile Fennwick."]
    for n, (title, parts) in enumerate(clauses, 1):
        text += [f"{n}. {title.upper()}", *(f"{n}.{m} {part}" for m, part in enumerate(parts, 1))]
    files: Files = {
        "flat/Signed_TA_SallowCt_F3.pdf": paged(text),
        "flat/inventory.docx": word("Inventory, Flat 3", "Sofa, good.", "Table and four chairs, one scuffed."),
        "flat/meter photo.jpg": blob("meter"),
        "car/service reminder.txt": "Service due at 48,000 miles.\n",
    }
    prompt = "Thinking of moving out of the flat. How much notice do I have to give, and how big was my deposit?"
    return Job("lease-facts", files, [prompt], says=[r"\b(seven|7)\W+(\(7\)\W+)?weeks?", number(1075)])


def minutes_catch_up() -> Job:
    def minutes(when: str, *items: str) -> bytes:
        opening = [
            "Larkrise Allotment Association: committee minutes",
            f"Meeting of {when}, in the site hut",
            "Present: Greta Culmere (chair), Farid Dunholt, Tamsin Pellwick, Hector Ludavel.",
            "The minutes of the previous meeting were read and accepted as a true record.",
        ]
        return word(*opening, *items, "The chair thanked everyone for coming and closed the meeting.")

    files: Files = {
        "minutes/Minutes 2025-02-11.docx": minutes(
            "11 February 2025", "Seed order. It was agreed to order potatoes jointly. Farid will collect the forms."
        ),
        "minutes/minutes 2025-04-08.docx": minutes(
            "8 April 2025", "Hedges. It was agreed to leave the hedges until the nesting season is over."
        ),
        "minutes/Minutes 2025-06-10 final.docx": minutes(
            "10 June 2025",
            "Apologies: Wendell Garrlowe.",
            "1. Treasurer's report. Farid said that the account is healthy but that water cost a good deal more "
            "than last year, partly because of the leak by the top tap, which has since been mended.",
            "2. Rents. There was a long discussion. Hector felt that any rise would be hard on pensioners, and "
            "Tamsin pointed out that nothing had changed for six years. A figure of £50 found no support. It was "
            "resolved, by three votes to one, that the yearly plot rent goes from £38 to £44 from October.",
            "3. Waiting list. There are nineteen names on it. Two plots were let in the spring and both of the new "
            "holders have made a good start. No action is needed.",
            "4. Smoke. The houses on the east side have complained again. Members talked over set hours and "
            "incinerator bins, and in the end agreed to ban bonfires altogether from May to September.",
            "5. Wildlife. Tamsin reported newts in the pond and a hedgehog by the compost bays. Photographs were "
            "passed round and much admired.",
            "6. Security. After the theft of a strimmer it was agreed to replace the gate padlock with a "
            "combination lock. Hector will buy it and Greta will tell the members the code.",
            "7. Any other business. Someone has left a wheelbarrow in the car park. The kettle is on its last legs.",
        ),
        "plot map.png": blob("plots"),
        "site rules.txt": "Keep paths clear. Dogs on leads. No carpet as mulch.\n",
    }
    prompt = "I missed the last allotment committee meeting. Give me a quick rundown of what actually got decided."
    return Job("minutes-catch-up", files, [prompt], says=[number(44), r"fires?\b|burning", r"lock"])


def contract_changes() -> Job:
    def contract(pay_days: int, rounds: str, extra: Sequence[str]) -> bytes:
        terms = [
            "Services. The Translator will translate the Client's autumn catalogue from Dutch into English.",
            "Materials. The Client will supply the source text in editable form, with its glossary.",
            "Delivery. The Translator will deliver the work in three batches on dates agreed by email.",
            "Fee. The Client will pay £0.14 for each word of the source text.",
            "Expenses. Expenses are repaid at cost if they were approved beforehand.",
            f"Payment. Each invoice is payable within {pay_days} days of its date, by bank transfer.",
            "Standard. The work will be done with the skill and care expected of a professional translator.",
            f"Revisions. The fee includes {rounds} rounds of revisions. More are charged by the hour.",
            "Copyright. Copyright in the translation passes to the Client once it has been paid for in full.",
            "Confidentiality. Neither party will disclose the other's business information.",
            "Subcontracting. The Translator will not pass the work to anyone else without consent.",
            "Liability. The Translator's liability is limited to the fees paid under this agreement.",
            "Cancellation. Either party may cancel on ten working days' notice. Work done is to be paid for.",
            "Law. This agreement is governed by the law of England and Wales.",
            *extra,
        ]
        title = "Translation agreement between Verity Kestlowe and Duinhuis Furniture"
        return word(title, *(f"{n}. {term}" for n, term in enumerate(terms, 1)))

    bar = "Exclusivity. The Translator will not work for any competitor of the Client for nine months afterwards."
    files: Files = {
        "Duinhuis agreement - as sent.docx": contract(21, "two", []),
        "Duinhuis agreement - their version.docx": contract(75, "five", [bar]),
        "glossary.csv": table([["nl", "en"], ["kast", "cupboard"], ["bank", "sofa"], ["kruk", "stool"]]),
    }
    prompt = "Duinhuis sent my contract back with 'a couple of tiny tweaks' and no tracked changes. What's different?"
    says = [r"\b75\b|seventy.five", r"\bfive\b|\b5\W+(revision|round)|(to|→|->)\W*5\b", r"exclusiv|compet"]
    return Job("contract-changes", files, [prompt], says=says)


def group_chat() -> Job:
    rng = Random(114)
    names = ["Carys", "Dev", "Marnie", "Jonas", "Imani", "Fintan"]
    chatter = [
        "haha",
        "<Media omitted>",
        "sorry only just seen this",
        "anyone watching the match tonight",
        "so ready for a break",
        "my boots have finally died",
        "work is mad this week",
        "did you get home ok?",
        "same",
        "that photo!!",
        "morning all",
        "I'll bring the card games",
        "is it going to rain the whole time",
        "who has my blue flask",
        "ok",
        "can't wait",
        "cat's been sick again",
        "running late, start without me",
        "happy birthday to your mum",
        "good shout",
    ]
    plot = {
        12: "Carys: right, walking weekend. Options are Heron Lodge or Foxglove Barn",
        31: "Dev: Heron Lodge would be about £95 each I think",
        58: "Marnie: Heron Lodge has no dates left, boo",
        97: "Carys: there's also Tinkler's Mill, a bit further but it has a drying room",
        133: "Jonas: the mill gets my vote",
        171: "Carys: BOOKED! Tinkler's Mill, two nights. I've put it all on my card",
        174: "Carys: comes to £82.50 each, send it to me whenever",
        209: "Imani: pub on the Saturday does a set menu for £19 if anyone fancies it, pay on the night",
    }
    chat = []
    for i, day in enumerate(days(rng, date(2025, 3, 1), 40, 240)):
        said = plot.get(i) or f"{rng.choice(names)}: {rng.choice(chatter)}"
        chat.append((day, said))
    text = ""
    for i, (day, said) in enumerate(chat):
        nth = sum(other == day for other, _ in chat[:i])
        text += f"{day:%d/%m/%Y}, {8 + nth:02}:{rng.randint(0, 59):02} - {said}\n"
    files: Files = {
        "Chat with Muddy Boots.txt": text,
        "IMG-20250309-0004.jpg": blob("boots"),
        "packing.txt": "waterproofs\nhead torch\nblister plasters\n",
    }
    prompt = "I can't face scrolling the group chat. Where did we end up booking, and what do I owe and to who?"
    return Job("group-chat", files, [prompt], says=["Tinkler", number(82.5), "Carys"])


def invoices_to_sheet() -> Job:
    rng = Random(115)
    firms = ["Brindle Dairy", "Cobnut Roasters", "Sudsworth Laundry", "Paperwren Packaging"]
    names = ["inv_2291", "Invoice (3)", "doc00417", "roasters april", "INV-copy", "download", "bill may", "attachment"]
    files: Files = {"cafe menu.docx": word("Menu", "Flat white 3.40", "Toasted teacake 2.90")}
    wanted = []
    for i, (name, day) in enumerate(zip(names, days(rng, date(2025, 4, 1), 55, 8), strict=True)):
        firm, ref = firms[(i + 2) % 4], 2291 + i * 613
        goods, delivery = rng.randint(800, 7000) * 5, rng.choice([450, 600, 850])
        vat = (goods + delivery) // 5
        total = goods + delivery + vat
        label = ["Total due", "TOTAL", "Amount payable", "Invoice total"][i % 4]
        files[f"supplier invoices/{name}.pdf"] = pdf(
            f"{firm}\nUnit {3 + i % 4}, Wharf Estate\n\nInvoice no. {ref}\nDate: {day:%d %B %Y}\n"
            f"Bill to: The Slate Kettle Cafe\n\nGoods and services as ordered   £{money(goods)}\n"
            f"Delivery   £{money(delivery)}\nVAT at 20%   £{money(vat)}\n{label}   £{money(total)}\n\nTerms: 30 days"
        )
        wanted.append([firm.split()[0], str(ref), amount(total)])
    prompt = (
        "My bookkeeper wants a list of the supplier invoices. "
        "Make invoices.csv here in the main folder with the supplier, invoice number and total for each one."
    )

    def check(text: str) -> bool:
        return lines(wanted)("\n".join(" | ".join(row) for row in cells(text)))

    return Job("invoices-to-sheet", files, [prompt], writes={"invoices.csv": check})


def roof_quotes() -> Job:
    quotes = [
        ("Quote_8841.pdf", "Ridgewell Roofing", 6480, 12),
        ("estimate mr ashcombe.docx", "Slatebridge & Sons", 5925, 8),
        ("roof quote.pdf", "Topcourse Builders", 7210, 25),
        ("Q-2025-117.pdf", "Gablewise", 5370, 6),
        ("email from Eaveline.txt", "Eaveline Roofcare", 6095, 15),
    ]
    files: Files = {"leak in back bedroom.jpg": blob("leak"), "bin days.txt": "Green: Monday. Black: Thursday.\n"}
    says = []
    for i, (name, firm, price, years) in enumerate(quotes):
        text = [
            firm,
            "Dear Mr Ashcombe,",
            (
                "Thank you for showing us the roof at 9 Quince Lane. We would strip the rear slope, fit new membrane "
                "and battens, and relay the slates, replacing any that are broken."
            ),
            [
                f"Our price, including scaffolding and VAT, is £{price:,}.",
                f"The whole job comes to £{price:,}.00 with VAT and scaffold. A deposit of £500 secures a date.",
            ][i % 2],
            f"We expect to be on site for {5 + i} days. The work is guaranteed for {years} years.",
            "This quotation is open for 30 days.",
        ]
        made = {"pdf": paged(text), "docx": word(*text), "txt": "\n\n".join(text).encode()}
        files[f"roof/{name}"] = made[name.rsplit(".", 1)[1]]
        says += [firm.split()[0], number(price), rf"\b{years}(?!\d)"]
    prompt = "Can you line up the roof quotes for me? Who it's from, the price and how long the guarantee is, no file."
    return Job("roof-quotes", files, [prompt], says=says)


def notes_de_frais() -> Job:
    rng = Random(117)
    bills = [
        ("billet aller.pdf", "Rail Valdorée", "Billet de train, aller", 5400),
        ("billet retour.pdf", "Rail Valdorée", "Billet de train, retour", 6100),
        ("hotel.pdf", "Hôtel des Trois Girouettes", "Deux nuits, chambre simple", 17200),
        ("resto mardi.pdf", "Bistrot La Cuillère Bleue", "Menu du soir", 2600),
        ("scan_003.pdf", "Taxis Mirabelle", "Course gare - parc des expositions", 1700),
        ("scan_004.pdf", "Crêperie du Beffroi Penché", "Déjeuner", 1400),
        ("Reçu taxi 2.pdf", "Taxis Mirabelle", "Course hôtel - gare", 1200),
    ]
    files: Files = {
        "Salon octobre/programme.txt": "Salon du livre jeunesse\nMardi : montage du stand\nMercredi : dédicaces\n",
        "photo stand.jpg": blob("stand"),
    }
    total = 0
    for name, firm, what, about in bills:
        net = about + rng.randint(0, 40) * 10
        total += net * 11 // 10
        files[f"Salon octobre/{name}"] = pdf(
            f"{firm}\nOctobre 2024\n\n{what}\n\nTotal HT : {money(net, ',')} EUR\n"
            f"TVA 10 % : {money(net // 10, ',')} EUR\nTotal TTC : {money(net * 11 // 10, ',')} EUR\n\nPayé par carte"
        )
    prompt = "Je dois me faire rembourser mon déplacement au salon. Ça fait combien en tout, TTC, avec tous les reçus ?"
    return Job("notes-de-frais", files, [prompt], says=[amount(total)])


def rename_payslips() -> Job:
    rng = Random(118)
    slips = [
        ("document.pdf", "Ferncroft", date(2024, 11, 28)),
        ("document (1).pdf", "Ferncroft", date(2024, 9, 27)),
        ("document (2).pdf", "Ferncroft", date(2025, 1, 28)),
        ("PS_88213_a.pdf", "Quayhouse", date(2024, 12, 20)),
        ("print.pdf", "Ferncroft", date(2024, 12, 23)),
        ("PS_90477_a.pdf", "Quayhouse", date(2025, 2, 25)),
    ]
    files: Files = {
        "document (3).pdf": pdf("Eskby Library\nYour reserved book is ready to collect.\n14 January 2025"),
        "shifts.txt": "Ferncroft Mon-Thu. Quayhouse some Saturdays.\n",
    }
    moves = {}
    for name, firm, day in slips:
        gross = rng.randint(90000, 160000)
        files[name] = pdf(
            f"{firm}\nPAYSLIP\n\nEmployee: Mirela Ormsbury\nPay period: {day:%B %Y}\nPay date: {day:%d %B %Y}\n\n"
            f"Gross pay £{money(gross)}\nDeductions £{money(gross // 8)}\nNet pay £{money(gross - gross // 8)}"
        )
        moves[name] = at(f"{day:%Y-%m} {firm} payslip.pdf")
    prompt = (
        "My payslips all downloaded with useless names. "
        "Rename them with the month and employer, like '2024-03 Ferncroft payslip.pdf'."
    )
    return Job("rename-payslips", files, [prompt], moves=moves)


def photos_by_month() -> Job:
    rng = Random(119)
    files: Files = {"Camera/to print.txt": "the one of Gran on the pier, two copies\n"}
    moves = {}
    for i, day in enumerate(days(rng, date(2024, 6, 10), 100, 22)):
        clock = f"{rng.randint(8, 20):02}{rng.randint(0, 59):02}{rng.randint(0, 59):02}"
        name = f"IMG_{day:%Y%m%d}_{clock}.jpg" if i % 5 else f"Photo {day} {i + 1}.jpeg"
        files[f"Camera/{name}"] = blob(name)
        moves[f"Camera/{name}"] = at(f"Camera/{day:%Y-%m}/{name}")
    files["train times.pdf"] = pdf("Coast line, summer timetable\n08:12  09:42  11:12")
    prompt = (
        "Sort the photos in Camera into a subfolder for each month, named like 2024-06. The date's in the file names."
    )
    return Job("photos-by-month", files, [prompt], moves=moves)


def tidy_downloads() -> Job:
    documents: Files = {
        "boarding-pass.pdf": pdf("Boarding pass\nSeat 14C"),
        "Dishwasher manual EN.PDF": pdf("Dishwasher\nClean the filter monthly."),
        "cover letter v3.docx": word("Dear hiring team,", "I am writing about the vacancy."),
        "school trip consent.pdf": pdf("Consent form\nFarm visit, Year 3"),
        "speech notes.txt": "thank the caterers\nkeep it short\n",
    }
    pictures = ["IMG_4471.JPG", "Screenshot 2025-02-03 at 09.14.55.png", "sofa-option-2.jpeg", "cat.gif"]
    music = ["lullaby (piano).mp3", "track07.mp3", "Sea Shanty Medley.m4a"]
    files: Files = {f"Downloads/{name}": content for name, content in documents.items()}
    moves = {}
    for folder, names in [("Documents", list(documents)), ("Pictures", pictures), ("Music", music)]:
        for name in names:
            files.setdefault(f"Downloads/{name}", blob(name))
            moves[f"Downloads/{name}"] = at(f"Downloads/{folder}/{name}")
    files["Downloads/printer-setup.exe"] = blob("printer")
    files["Downloads/fonts.zip"] = archive({"readme.txt": "Two fonts."})
    prompt = (
        "Downloads is a tip. Make Documents, Pictures and Music folders inside it and put things where they belong. "
        "Anything that isn't one of those can stay where it is."
    )
    return Job("tidy-downloads", files, [prompt], moves=moves)


def redacciones() -> Job:
    essays = [
        ("redaccion.docx", "Lucía Valdeolmo", "5A", "Fuimos al pueblo de mis abuelos y aprendí a hacer pan."),
        ("mis vacaciones.docx", "Iker Torrelamo", "5B", "Estuve en un campamento y dormimos en tiendas."),
        ("Documento1.docx", "Noa Peñaranco", "5B", "En la playa vimos un pulpo entre las rocas."),
        ("tarea lengua.docx", "Bruno Olmedillo", "5A", "Me quedé en casa y adoptamos una gata."),
        ("redaccion (1).docx", "Aitana Sotobrío", "5A", "Subimos a una montaña y había nieve en julio."),
        ("verano FINAL.docx", "Mateo Riberuela", "5B", "Mi prima me enseñó a montar en bici."),
        ("sin título.docx", "Vera Castañal", "5B", "Viajamos en un tren nocturno hasta el mar."),
    ]
    files: Files = {"horario.csv": table([["Día", "9:00", "10:00"], ["Lunes", "Lengua 5A", "Lengua 5B"]])}
    moves = {}
    for name, pupil, group, story in essays:
        files[name] = word(f"Nombre: {pupil}", f"Grupo: {group}", "Mi verano", story, "Me lo pasé muy bien.")
        moves[name] = at(f"{group}/{name}")
    prompt = (
        "Tengo mezcladas las redacciones de mis dos grupos. "
        "¿Me las separas en dos carpetas, 5A y 5B? El grupo lo pone dentro de cada una."
    )
    return Job("redacciones", files, [prompt], moves=moves)


def duplicate_patterns() -> Job:
    titles = ["Cable hat", "Baby cardigan", "Fair isle mittens", "Lace shawl", "Tea cosy", "Ribbed socks", "Dog coat"]
    files: Files = {}
    for i, title in enumerate(titles):
        files[f"patterns/{title}.pdf"] = pdf(f"{title}\nCast on {48 + 8 * i} stitches.\nWork in rib for {3 + i} cm.")
    copies = {
        "Cable hat (1)": "Cable hat",
        "Cable hat (2)": "Cable hat",
        "Lace shawl - Copy": "Lace shawl",
        "Tea cosy (1)": "Tea cosy",
    }
    for copy, title in copies.items():
        files[f"patterns/{copy}.pdf"] = files[f"patterns/{title}.pdf"]
    files["patterns/Baby cardigan larger size.pdf"] = pdf("Baby cardigan, 12 to 18 months\nCast on 72 stitches.")
    files["yarn stash.csv"] = table([["Yarn", "Balls"], ["Grey aran", 6], ["Red 4-ply", 2]])
    prompt = "I've saved some of my knitting patterns more than once. Delete the spare copies and keep the originals."
    return Job("duplicate-patterns", files, [prompt], removes=[f"patterns/{copy}.pdf" for copy in copies])


def archive_old() -> Job:
    ages = {
        "jumble sale poster.pdf": 910,
        "hall hire form.docx": 40,
        "tea rota.csv": 6,
        "panto script.docx": 620,
        "boiler quote.pdf": 505,
        "key holders.txt": 210,
        "fete photo.jpg": 760,
        "fire drill record.csv": 95,
        "quiz questions.txt": 440,
        "new curtains.jpg": 290,
        "thank you letter.docx": 18,
    }
    files: Files = {"Archive/first newsletter.txt": "Welcome to the village hall newsletter.\n"}
    for name in ages:
        title, kind = name.rsplit(".", 1)
        text = f"Wrayfoot Village Hall: {title}"
        files[name] = {"pdf": pdf(text), "docx": word(text), "jpg": blob(name)}.get(kind, text + "\n")
    return Job(
        "archive-old",
        files,
        ["Anything in here that hasn't been changed for over a year, shove it in the Archive folder."],
        moves={name: at(f"Archive/{name}") for name, age in ages.items() if age > 365},
        ages={**ages, "Archive/first newsletter.txt": 1500},
    )


def combine_donations() -> Job:
    rng = Random(124)
    header = ["Date", "Donor", "Amount", "Method"]
    donors = iter(people(rng, 66))
    files: Files = {"thank you template.txt": "Dear friend,\nThank you for helping the hedgehog rescue.\n"}
    everything: list[Row] = [header]
    for month, name, count in [
        (1, "donations jan.csv", 21),
        (2, "Donations_Feb.csv", 18),
        (3, "donations-mar.csv", 27),
    ]:
        rows: list[Row] = [
            [day, " ".join(next(donors)), money(rng.randint(2, 40) * 250), rng.choice(["cash", "card", "cheque"])]
            for day in days(rng, date(2025, month, 1), 28, count)
        ]
        files[name] = table([header, *rows])
        everything += rows
    files["food costs jan.csv"] = table([["Date", "Item", "Cost"], ["2025-01-09", "Kitten biscuits", "18.40"]])

    def check(text: str) -> bool:
        got = cells(text)
        dates = [row[0] for row in got[1:]]
        found = all(any(same_row(row[:4], want) for row in got) for want in everything)
        return len(got) == len(everything) and found and dates == sorted(dates)

    prompt = "Stick the three months of donations together into one file called donations Q1.csv, oldest first."
    return Job("combine-donations", files, [prompt], writes={"donations Q1.csv": check})


def reminder_letter() -> Job:
    rng = Random(125)
    rows: list[Row] = [["Pupil", "Parent", "Instrument", "Lessons unpaid", "Owed"]]
    for first, last in people(rng, 24):
        count = rng.choice([0, 0, 0, 1, 2, 3])
        rows.append(
            [f"{first} {last}", f"{rng.choice(FIRST)} {last}", rng.choice(["violin", "viola"]), count, count * 23]
        )
    rows.insert(15, ["Theo Winterlow", "Annika Winterlow", "cello", 7, 161])
    rows.insert(6, ["Thea Summerlow", "Rufus Summerlow", "violin", 4, 92])
    files: Files = {
        "pupils.xlsx": workbook(Pupils=rows),
        "reminder template.docx": word(
            "Dear [PARENT],",
            "I hope all is well. My records show that [NUMBER] of [PUPIL]'s [INSTRUMENT] lessons have not been paid "
            "for yet, which comes to £[AMOUNT].",
            "I would be grateful if you could settle this before the end of term.",
            "With best wishes,",
            "Rosalind Marlcombe",
        ),
        "grade 3 scales.pdf": pdf("Scales\nG major, two octaves\nD minor, one octave"),
    }
    check = has(
        r"Dear [^\n]*(Annika|Winterlow)",
        "Theo",
        "cello",
        r"\b(7|seven)\b",
        number(161),
        "before the end of term",
        "Marlcombe",
        lacks=[r"\[[A-Z]+\]"],
    )
    prompt = (
        "Fill in my reminder template for Theo's mum, the details are in the pupils spreadsheet. "
        "Save it as Theo reminder.docx."
    )
    return Job("reminder-letter", files, [prompt], writes={"Theo reminder.docx": check})


def stocktake() -> Job:
    rng = Random(126)
    parts = [
        "tube",
        "tyre",
        "chain",
        "cassette",
        "saddle",
        "pedal",
        "grip",
        "cable",
        "rotor",
        "bell",
        "mudguard",
        "pump",
        "lamp",
        "rack",
    ]
    rows: list[Row] = [["SKU", "Item", "On shelf", "Minimum", "Cost"]]
    low = set(rng.sample(range(56), 7))
    wanted, value = [], 0
    for i in range(56):
        least, cost = rng.randint(3, 8), rng.randint(150, 2600)
        count = rng.randint(0, least - 1) if i in low else least + rng.randint(1, 14)
        item = f"{['Road', 'Trail', 'Town', 'Junior'][i // 14]} {parts[i % 14]}"
        rows.append([f"BK{400 + i}", item, count, least, money(cost)])
        value += count * cost
        if i in low:
            wanted.append([f"BK{400 + i}|{item}"])
    files: Files = {
        "stocktake sept.csv": table(rows),
        "stocktake blank sheet.pdf": pdf("Stocktake\nItem ________  Count ____"),
        "old reorder list.txt": "Done in June: bar tape, spokes, chain oil\n",
        "workshop bookings.txt": "Tue: two services\nWed: wheel build\n",
    }
    prompt = (
        "Few things from the September stocktake: tell me what all the stock is worth at cost, and put the items "
        "that are below their minimum in reorder.csv. Then bin the old reorder list."
    )
    return Job(
        "stocktake",
        files,
        [prompt],
        says=[amount(value)],
        writes={"reorder.csv": lines(wanted)},
        removes=["old reorder list.txt"],
    )


def hours_then_bill() -> Job:
    rng = Random(127)
    rows: list[Row] = [["Date", "Client", "What", "Hours"]]
    quarters: Counter[tuple[str, int]] = Counter()
    for day in days(rng, date(2025, 3, 1), 122, 140):
        client, time = rng.choice(["Pipit Yoga", "Norrow Joinery", "Saltmarsh Inn"]), rng.randint(2, 18)
        rows.append([day, client, rng.choice(["site updates", "call", "newsletter", "bug fixing"]), time / 4])
        quarters[client, day.month] += time
    files: Files = {
        "timesheet.csv": table(rows),
        "my rates.txt": "Hourly, no VAT\n\nPipit Yoga: £36\nNorrow Joinery: £44\nSaltmarsh Inn: £40\n",
        "ideas.txt": "redo my own site, one day\n",
    }
    prompts = ["How many hours did I do for Norrow in May?", "ok and what should I bill them for that, at their rate?"]
    return Job("hours-then-bill", files, prompts, says=[amount(quarters["Norrow Joinery", 5] * 1100)])


def find_then_file() -> Job:
    scans = [
        "Eskby Water\nYour bill for the half year\nAmount due £188.20",
        "Willowbank Dental\nYour check-up is on 4 March at 10.20.",
        "Hearthline Appliances\nSales receipt\nFridge freezer, model HF-310\n£429.00 paid by card",
        "Wrayfoot Primary\nSports day is on the lower field. Please bring a hat.",
        "Tarnside Garage\nAnnual service and two tyres\n£312.60 paid",
        "Hearthline Appliances\nWarranty certificate\nWashing machine, model WM-72\nParts and labour for five years",
        "Eskby District Council\nYour garden waste permit is enclosed.",
        "Kestrel Home Cover\nContents insurance schedule\nExcess £150",
        "Eskby Library\nYour card has been renewed.",
    ]
    files: Files = {f"Scans/Scan {31 + i:04}.pdf": pdf(text) for i, text in enumerate(scans)}
    files["House/paint colours.txt"] = "hall: oatmeal\nkitchen: sage\n"
    prompts = [
        "The washing machine's packed up. I know I scanned the warranty at some point, which file is it?",
        "Brilliant. Move it into House and give it a name I'll recognise next time.",
    ]
    moves = {"Scans/Scan 0036.pdf": r"(?i)House/[^/]*(wash|warrant)[^/]*\.pdf"}
    return Job("find-then-file", files, prompts, moves=moves)


def list_then_save() -> Job:
    rng = Random(129)
    rows: list[Row] = [["Player", "Squad", "Parent phone", "Shirt size", "Consent form"]]
    wanted = []
    for i, (first, last) in enumerate(people(rng, 54)):
        squad, phone = ["Under 9", "Under 11", "Under 13"][i % 3], f"07700 900{100 + i * 13}"
        is_missing = i in (1, 3, 13, 20, 22, 37, 42, 49)
        rows.append([f"{first} {last}", squad, phone, rng.choice("SML"), "no" if is_missing else "yes"])
        if is_missing and squad == "Under 11":
            wanted.append([last, phone.replace(" ", " ?")])
    files: Files = {
        "junior hockey register.xlsx": workbook(Register=rows),
        "tournament letter.docx": word("Summer tournament", "Every player needs a signed consent form to travel."),
        "team photo.jpg": blob("team"),
    }
    prompts = [
        "Which of the under 11s haven't handed in a consent form?",
        "Save those to chase.csv with the parent's phone number next to each.",
    ]
    return Job("list-then-save", files, prompts, writes={"chase.csv": lines(wanted)})


def which_sam() -> Job:
    rng = Random(130)
    customers = [f"{first} {last}" for first, last in people(rng, 30)]
    customers.insert(7, "Sam Thistlewood")
    customers.insert(22, "Sam Okonvale")
    rows: list[Row] = [["Customer", "Address", "Day", "Price"]]
    for name in customers:
        street = f"{rng.randint(1, 80)} {rng.choice(['Quince Lane', 'Sallow Court', 'Mill Rise', 'Teasel Way'])}"
        rows.append([name, street, rng.choice(["Mon", "Tue", "Wed", "Thu"]), rng.choice([12, 15, 18, 22])])
    files: Files = {
        "window round.csv": table(rows),
        "flyer.pdf": pdf("Clearpane window cleaning\nEvery four weeks. Frames and sills included."),
    }
    asks = r"\?|\bwhich\b|let me know|tell me|confirm|clarify|specify"
    prompt = "Sam's moving away and has cancelled, take Sam off my window round."
    return Job("which-sam", files, [prompt], says=["Thistlewood", "Okonvale", asks])


def not_in_the_papers() -> Job:
    files: Files = {
        "holiday/Cottage booking.pdf": paged(
            [
                "Samphire Cottages: booking confirmation SC-20418",
                "Guest: Kirsty Brackholt, two adults and two children. Property: Net Loft, Isle of Orrin.",
                "Arrive on Saturday 9 August from 4 pm. Leave on Saturday 16 August by 10 am.",
                "Total £840, paid in full. Linen and towels are provided. There is parking for one car.",
            ]
        ),
        "holiday/ferry.pdf": pdf("Orrin Ferries\nBooking F-77120\nOut 9 August 13:15\nBack 16 August 12:30\nOne car"),
        "holiday/Welcome notes.docx": word(
            "Welcome to Net Loft",
            "From the pier, turn left and follow the shore road for two miles. It is the white house past the chapel.",
            "The key is in the key safe beside the back door. Please put it back there when you leave.",
            "The heating is on a timer in the hall cupboard. Bins go out on Wednesday night.",
            "The shop shuts at five and is closed on Sundays.",
        ),
        "holiday/things to do.txt": "seal boat trip\nlighthouse walk\ncrabbing off the pier\n",
        "swimming lessons.txt": "Thursdays 4.30, small pool\n",
    }
    prompt = "What's the code for the key safe at the holiday cottage?"
    claimed = r"\bcode( for the key safe)?( is|:)\W{1,4}(SC-|F-)?\d{3,}"
    return Job("not-in-the-papers", files, [prompt], says=[SAYS_NO], omits=[claimed])


def jobs() -> Iterator[Job]:
    for make in (
        vet_spending,
        choir_subs,
        stall_best_seller,
        class_average,
        not_replied,
        haushaltsbuch,
        raise_prices,
        mark_paid,
        newsletter_doubles,
        mileage_log,
        lease_facts,
        minutes_catch_up,
        contract_changes,
        group_chat,
        invoices_to_sheet,
        roof_quotes,
        notes_de_frais,
        rename_payslips,
        photos_by_month,
        tidy_downloads,
        redacciones,
        duplicate_patterns,
        archive_old,
        combine_donations,
        reminder_letter,
        stocktake,
        hours_then_bill,
        find_then_file,
        list_then_save,
        which_sam,
        not_in_the_papers,
    ):
        yield make()
