"""Whole jobs with traps in them, on which the host has been tuned. They are model-written."""

import csv
import io
import random
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

import docx
from work_kit import Check, Job, Row, blob, has, lines, number, pdf, table, word, workbook

PEOPLE = [
    "Alice Warner",
    "Ben Okafor",
    "Clara Jensen",
    "David Moreno",
    "Elena Petrova",
    "Farid Haddad",
    "Grace Lindley",
    "Hugo Baxter",
    "Irene Novak",
    "Jonas Whitlock",
    "Karen Doyle",
    "Liam Foster",
    "Maya Sandhu",
    "Noel Pritchard",
    "Olivia Tran",
    "Peter Ashby",
    "Rosa Kimura",
    "Simon Garner",
    "Tessa Mbeki",
    "Victor Rowe",
]


def days(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def day(when: date) -> str:
    """A pattern for this day, in the usual English and numeric spellings."""
    d, m, name = when.day, when.month, f"{when:%b}"
    spellings = [
        rf"0?{d}(st|nd|rd|th)?[ -](of )?{name}",
        rf"{name}[a-z]*\.? (the )?0?{d}(?!\d)",
        rf"0?{d}[/.-]0?{m}(?!\d)",
        rf"0?{m}[/-]0?{d}(?!\d)",
    ]
    return rf"(?<!\d)({'|'.join(spellings)})"


def person(name: str) -> str:
    return rf"\b({'|'.join(name.split())})\b"


def cells(text: str) -> list[list[str]]:
    """The rows of a table that are not empty, whichever separator it has."""
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=separator)]
    return [row for row in rows if any(row)]


def records(rows: Iterable[Sequence[str]]) -> Check:
    """As `lines`, but the cells of a row cannot run into each other."""
    check = lines(rows)
    return lambda text: check("\n".join(" | ".join(row) for row in cells(text)))


def same_cell(got: str, wanted: object) -> bool:
    if isinstance(wanted, int | float):
        try:
            return abs(float(got) - wanted) < 0.001
        except ValueError:
            return False
    return got == str(wanted)


def same_table(rows: Sequence[Row]) -> Check:
    """These rows in this order. A number may be spelled in any way."""

    def check(text: str) -> bool:
        got = [[cell for cell in row if cell] for row in cells(text)]
        wanted = [[cell for cell in row if cell not in ("", None)] for row in rows]
        return [len(row) for row in got] == [len(row) for row in wanted] and all(
            same_cell(a, b) for left, right in zip(got, wanted, strict=True) for a, b in zip(left, right, strict=True)
        )

    return check


def same_words(text: str) -> Check:
    return lambda got: got.split() == text.split()


def typed(title: str, *paragraphs: str) -> bytes:
    """A Word file with a heading, in which what stands between asterisks is bold."""
    document, out = docx.Document(), io.BytesIO()
    document.add_heading(title, 1)
    for text in paragraphs:
        paragraph = document.add_paragraph()
        for n, part in enumerate(text.split("*")):
            paragraph.add_run(part).bold = n % 2 == 1
    document.save(out)
    return out.getvalue()


def page(*paragraphs: str) -> str:
    return "\n\n".join(textwrap.fill(paragraph, 80) for paragraph in paragraphs)


def statement_spending() -> Job:
    rng = random.Random(101)
    garages = ["NORTHWAY FUEL 0231", "Northway Fuel Ashford", "NORTHWAY FUEL PAY AT PUMP"]
    others = ["GREENS GROCERY", "CORNER BAKERY", "NORTHGATE PHARMACY", "CITY PARKING", "HILL ST HARDWARE, LTD"]
    rows: list[Row] = [["Account", "Everyday Current 40118273"], ["Period", "01/02/2025 to 30/04/2025"], []]
    rows.append(["Date", "Description", "Paid out", "Paid in", "Balance"])
    balance, total = 241055, 0
    for when in days(date(2025, 2, 1), date(2025, 4, 30)):
        if when.day == 25:
            balance += 265000
            rows.append([f"{when:%d/%m/%Y}", "SALARY BIRCH & CO", "", "2,650.00", f"{balance / 100:,.2f}"])
        for _ in range(rng.randint(1, 3)):
            shop, pence = rng.choice(garages if rng.random() < 0.13 else others), rng.randint(900, 6200)
            balance -= pence
            total += pence if shop in garages and when.month == 3 else 0
            rows.append([f"{when:%d/%m/%Y}", f"CARD {shop}", f"{pence / 100:.2f}", "", f"{balance / 100:,.2f}"])
    files = {"Statement_40118273_20250501.csv": table(rows), "car/service dates.txt": "Next service: 9 September\n"}
    prompt = "how much did I spend at Northway Fuel in March?"
    return Job("statement-spending", files, [prompt], says=[number(total / 100)])


def unpaid_subs() -> Job:
    rng = random.Random(102)
    owing = ["Farid Haddad", "Karen Doyle", "Simon Garner"]
    members: list[Row] = [["No.", "First name", "Surname", "Section"]]
    members += [[100 + n, *name.split(), rng.choice(["Road", "Trail"])] for n, name in enumerate(PEOPLE)]
    paid = []
    for year in (2024, 2025):
        for name in PEOPLE:
            if year == 2024 or name not in owing:
                when = date(year, 1, 2) + timedelta(days=rng.randrange(70))
                paid.append([when.isoformat(), name.upper(), f"Subs {year}", "45.00"])
    paid.append(["2025-02-17", "KAREN DOYLE", "Club vest", "18.00"])
    files: dict[str, bytes | str] = {
        "Members 2025.xlsx": workbook(Members=members),
        "payments received.csv": table([["Date", "From", "Reference", "Amount"], *sorted(paid)]),
    }
    prompt = "Which members still haven't paid their 2025 subs? Just give me the names I need to chase, no others."
    omits = [person(name) for name in PEOPLE if name not in owing]
    return Job("unpaid-subs", files, [prompt], says=[person(name) for name in owing], omits=omits)


def weighted_marks() -> Job:
    rng = random.Random(103)
    marks = {name: [rng.randint(45, 82) for _ in range(3)] for name in PEOPLE}
    marks |= {"Clara Jensen": [98, 95, 76], "Noel Pritchard": [72, 84, 96], "Rosa Kimura": [60, 66, 98]}
    weights = [20, 30, 50]
    final = {name: sum(m * w for m, w in zip(row, weights, strict=True)) / 100 for name, row in marks.items()}
    best = max(final, key=final.__getitem__)
    parts = ["Homework", "Project", "Exam"]
    book = workbook(
        Marks=[["Class 9B Geography, marks out of 100"], [], ["Pupil", *parts], *([n, *m] for n, m in marks.items())],
        Weighting=[["Part", "Share of final mark"], *([p, f"{w}%"] for p, w in zip(parts, weights, strict=True))],
    )
    prompt = "I need to pick the prize winner for 9B. Who has the highest final mark, and what is it (to one decimal)?"
    return Job("weighted-marks", {"9B markbook.xlsx": book}, [prompt], says=[person(best), number(final[best])])


def billable_hours() -> Job:
    rng = random.Random(104)
    rows: list[Row] = [["Date", "Client", "Start", "Finish", "Unpaid break (min)", "What"]]
    minutes = 0
    for when in days(date(2025, 5, 1), date(2025, 6, 30)):
        if when.weekday() < 5:
            client = rng.choice(["Maple Dental", "Orchard Books", "Fenwick Joinery"])
            start = datetime(2025, 1, 1, 8) + timedelta(minutes=15 * rng.randrange(8))
            worked, pause = 30 * rng.randint(5, 14), rng.choice([0, 30, 45])
            finish = start + timedelta(minutes=worked + pause)
            what = rng.choice(["website", "brochure", "logo changes", "photos"])
            rows.append([when.isoformat(), client, f"{start:%H:%M}", f"{finish:%H:%M}", pause or "", what])
            minutes += worked if client == "Orchard Books" and when.month == 6 else 0
    files = {
        "timesheet.csv": table(rows),
        "my rates.txt": "Per hour (no VAT)\n\nMaple Dental  55\nOrchard Books  42\nFenwick Joinery  48\n",
    }
    prompt = "What should I bill Orchard Books for June? My hours and my rates are both in this folder."
    return Job("billable-hours", files, [prompt], says=[number(minutes * 42 / 60)])


def vereinskasse() -> Job:
    rng = random.Random(105)
    rows: list[Row] = [["Buchungstag", "Empfänger/Zahler", "Kategorie", "Betrag (€)"]]
    kinds = [
        ("Getränke Möller", "Getränke", -1),
        ("Sporthaus Krüger", "Ausrüstung", -1),
        ("Stadt Lindau", "Hallenmiete", -1),
        ("Sammelüberweisung", "Beiträge", 4),
    ]
    total = 0
    for when in days(date(2024, 1, 1), date(2024, 12, 31))[::3]:
        who, kind, factor = rng.choice(kinds)
        cents = rng.randint(2000, 32000) * factor
        total -= cents if kind == "Ausrüstung" and when.month > 6 else 0
        rows.append([f"{when:%d.%m.%Y}", who, kind, f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))])
    fraction = f"{total % 100:02}".rstrip("0")
    amount = rf"(?<!\d){total // 100000}[.\s']?{total // 100 % 1000:03}[.,]{fraction}0*(?!\d)"
    files = {"Umsätze 2024.csv": table(rows, ";").replace("\n", "\r\n").encode("cp1252")}
    prompt = "Wie viel hat der Verein im zweiten Halbjahr 2024 insgesamt für Ausrüstung ausgegeben?"
    return Job("vereinskasse", files, [prompt], says=[amount])


def family_chat() -> Job:
    rng = random.Random(106)
    chatter = [
        "anyone seen my blue scarf",
        "<Media omitted>",
        "haha",
        "running 10 min late",
        "Can someone feed the cat tonight?",
        "Happy Friday all",
        "train cancelled again",
        "ok",
        "Will ring you later",
        "That photo is brilliant",
        "Who has the big ladder?",
        "lunch was lovely thanks",
        "Parcel is with the neighbours",
    ]
    plans = {
        40: "Anna: Grandad's 80th: I've booked the Red Lion, Saturday 14 June at 1pm",
        44: "Tom: I'll do the cake",
        170: "Anna: Red Lion has double booked us!! Could try the Mill House or the Boat Shed for Grandad?",
        174: "Mum: Not the Mill House, too many stairs for him",
        260: "Anna: Right, the other one it is. Boat Shed booked, Sunday 22 June at 1pm",
        330: "Tom: Sorry, I'm away until that morning so can't do the cake after all",
        332: "Priya: No problem, I'll take that over",
        390: "Mum: Dentist moved to 24 June, can anyone drive me",
    }
    when, text = datetime(2025, 4, 20, 9), ""
    for n in range(430):
        when += timedelta(minutes=rng.randint(2, 280))
        said = plans.get(n) or f"{rng.choice(['Anna', 'Tom', 'Mum', 'Priya', 'Dad'])}: {rng.choice(chatter)}"
        text += f"{when:%d/%m/%Y, %H:%M} - {said}\n"
    prompt = "I've lost track of the family chat. Where and on what date is Grandad's 80th now, and who's on cake?"
    says = ["Boat ?Shed", day(date(2025, 6, 22)), "Priya"]
    return Job("family-chat", {"Chat with Family.txt": text}, [prompt], says=says)


def meter_readings() -> Job:
    used = [388, 352, 301, 264, 219, 187, 176, 193, 241, 310, 437, 402]
    rows: list[Row] = [["Read on", "Electricity (kWh)", "Gas (m3)", "Note"], [date(2023, 12, 31), 20418, 7311, None]]
    power, gas = 20418, 7311
    for month, units in enumerate(used, 1):
        power, gas = power + units, gas + 20 + 4 * (month - 7) ** 2
        last = date(2024 + month // 12, month % 12 + 1, 1) - timedelta(days=1)
        rows.append([last, power, gas, "away for two weeks" if month == 7 else None])
    prompt = "From my meter readings, which month last year (2024) did we use the most electricity, and how much?"
    files = {"House/meter readings.xlsx": workbook(Sheet1=rows), "House/boiler.jpg": blob("boiler")}
    return Job("meter-readings", files, [prompt], says=[r"\bNov|2024-11", number(max(used))])


def fridge_log() -> Job:
    rng = random.Random(108)
    warm = {(9, "DAIRY"): (3, 9.1), (17, "DELI"): (12, 13.6), (23, "DAIRY"): (40, 11.4), (27, "DAIRY"): (20, 7.9)}
    text = "ColdWatch logger export\r\nInterval: 30 min\r\n\r\n"
    count = 0
    for when in days(date(2025, 7, 1), date(2025, 7, 31)):
        for slot in range(48):
            for unit in ("DAIRY", "DELI"):
                degrees = round(rng.uniform(2.0, 5.5), 1)
                start, peak = warm.get((when.day, unit), (99, 0.0))
                if start <= slot < start + 7:
                    degrees = round(peak - 0.3 * abs(slot - start - 3), 1)
                count += unit == "DAIRY" and degrees > 8
                text += f"{when} {slot // 2:02}:{slot % 2 * 30:02}  unit={unit}  temp={degrees}C  battery=OK\r\n"
    prompt = (
        "The food inspector is coming. How many readings in July had the dairy fridge above 8 degrees, "
        "what was the highest, and on which day was that?"
    )
    says = [rf"(?<![\d:.-])({count}|fourteen)(?![\d:]|\.\d)", number(11.4), day(date(2025, 7, 23)) + r"|\b23rd"]
    return Job("fridge-log", {"COLDWATCH_202507.log": text}, [prompt], says=says)


def invoice_register() -> Job:
    rng = random.Random(109)
    firms = ["Alder Print", "Brook Packaging", "Castle Couriers", "Dunmore Paper", "Elm Cleaning", "Foxley Signs"]
    files: dict[str, bytes | str] = {}
    wanted = []
    for n, firm in enumerate([*firms, *firms[:2]]):
        net, code = rng.randint(800, 14000) * 5, f"{firm[0]}{rng.randint(10000, 99999)}"
        label, due = [("Invoice no.", "Total"), ("Invoice #", "Amount due"), ("Our invoice", "Total to pay")][n % 3]
        name = [f"Invoice {code}.pdf", f"download ({n}).pdf", f"{firm.lower()} {n}.pdf"][n % 3]
        files[f"Supplier invoices/{name}"] = pdf(
            f"{firm} Ltd\n{n + 3} Station Road, Marlow\n\nINVOICE\n{label} {code}\nDate: {13 + n} August 2025\n"
            f"Bill to: The Card Shop (customer 5521)\n\nGoods and services as ordered\n\nSubtotal  £{net / 100:.2f}\n"
            f"VAT 20%  £{net / 500:.2f}\n{due}  £{net * 6 / 500:.2f}\n\nPayment within 30 days, please."
        )
        wanted.append([firm, code, number(net * 6 / 500)])
    prompt = (
        "Go through the supplier invoices and make me a spreadsheet, august.xlsx, here in the main folder. "
        "One row per invoice: supplier, invoice number, total including VAT."
    )
    return Job("invoice-register", files, [prompt], writes={"august.xlsx": records(wanted)})


def leases_ending() -> Job:
    ends = ["31 March 2026", "30 September 2026", "28 February 2026", "31 January 2027", "31 May 2026", "31 July 2026"]
    tenants = PEOPLE[7:13]
    files: dict[str, bytes | str] = {}
    for n, (tenant, end) in enumerate(zip(tenants, ends, strict=True), 1):
        files[f"Flat {n}/Tenancy agreement.docx"] = typed(
            "Tenancy agreement",
            f"This agreement is between Margaret Cole (the Landlord) and *{tenant}* (the Tenant).",
            f"The property is Flat {n}, 18 Quay Street. The rent is £{700 + 35 * n} a month, payable in advance.",
            f"The tenancy begins on 1 April 2025 and runs until {end}.",
            "The Tenant shall keep the property clean and shall not sublet it. Changes must be agreed in writing.",
        )
    files["Flat 3/signed extension.pdf"] = pdf(
        page(
            "Extension of tenancy: Flat 3, 18 Quay Street",
            "Landlord and Tenant agree that the tenancy now runs until 28 February 2027. All other terms stay.",
            f"Signed on 3 November 2025 by Margaret Cole and {tenants[2]}",
        )
    )
    prompt = (
        "Going by all the paperwork for the flats, whose tenancy runs out in the first half of 2026? "
        "Put just those tenants' names and end dates in renewals.txt"
    )
    check = has(
        person(tenants[0]),
        day(date(2026, 3, 31)),
        person(tenants[4]),
        day(date(2026, 5, 31)),
        lacks=[person(tenants[n]) for n in (1, 2, 3, 5)],
    )
    return Job("leases-ending", files, [prompt], writes={"renewals.txt": check})


def roof_quotes() -> Job:
    files: dict[str, bytes | str] = {
        "Roof/Quote 2291.pdf": pdf(
            "Harding Roofing\nQuote 2291\n\nStrip and retile rear roof   £4,100.00\nScaffolding   included\n\n"
            "All prices are subject to VAT at 20%."
        ),
        "Roof/estimate_mrs_lane.docx": word(
            "Pike & Sons",
            "Dear Mrs Lane,",
            "We can strip and retile the rear roof for £3,950 including VAT.",
            "Scaffolding is needed and is charged separately, at £880 including VAT.",
        ),
        "Roof/email from Yardley.txt": (
            "From: Sam, Yardley Builders\nSubject: your roof\n\nHello,\n\nRetiling the rear roof would be £3,300 and "
            "the scaffold £590. VAT at 20% goes on top of both.\n\nSam\n"
        ),
        "Roof/Q-0457.pdf": pdf(
            "Summit Roof Care\n\nRetile rear roof, with scaffolding\nTotal including VAT: £4,790.00\n\n"
            "A deposit of £1,000 out of this total is due on booking."
        ),
    }
    prompt = "Which of the roof quotes is really the cheapest once VAT and scaffolding are in, and what would I pay?"
    return Job("roof-quotes", files, [prompt], says=["Yardley", number((3300 + 590) * 120 / 100)])


def long_policy() -> Job:
    rng = random.Random(112)
    topics = (
        "Fire,Storm,Flood,Subsidence,Escape of water,Falling trees,Glass,Locks and keys,Freezer food,Garden furniture,"
        "Money,Jewellery,Pedal cycles,Musical instruments,Sports equipment,Mobile phones,Visitors' belongings,"
        "Moving house,Temporary housing,Legal costs,Home office,Outbuildings,Heating oil,Documents,Wedding gifts,"
        "Students' belongings"
    ).split(",")
    terms = [
        "You must tell us of any loss as soon as you reasonably can, and give us the receipts that we ask for.",
        "We may choose to repair an item, to replace it, or to pay what it would cost us to replace it.",
        "We do not cover wear and tear, rust, rot, or anything else that happens gradually over time.",
        "Cover is suspended while the home is left unoccupied for more than sixty days in a row.",
        "You must take reasonable care to prevent loss, and keep your property in a good state of repair.",
        "If another policy covers the same loss, we will pay no more than our share of the claim.",
        "Theft and malicious damage must be reported to the police, and the reference number given to us.",
        "Do not throw damaged items away until we have had the chance to inspect them.",
        "Items that are part of a pair or a set are treated as separate items for the purpose of a claim.",
        "We do not cover loss that is caused on purpose by you or by anyone who lives with you.",
    ]
    pages = [page("Harbour Mutual Home Insurance", "Policy wording. Endorsements at the back override the sections.")]
    for n, topic in enumerate(topics, 1):
        limit, excess = (750, 135) if n == 13 else (rng.randint(20, 90) * 100, rng.choice([50, 100, 200, 250]))
        cover = f"The most we pay for one claim under this section is £{limit:,}. The excess is £{excess}."
        start = "We cover your bicycles against theft and damage, at home and away." if n == 13 else terms[0]
        pages.append(page(f"Section {n}: {topic}", start, *rng.sample(terms[1:], 4), cover, *rng.sample(terms[1:], 4)))
    pages.append(
        page(
            "Endorsements that apply to your policy",
            "E1. Under Section 4 the excess is raised to £1,000.",
            "E2. Under Section 13 (Pedal cycles) the most we pay for one claim is raised to £1,850.",
        )
    )
    prompt = "My bike got stolen. What's the limit for that on my home insurance and what's the excess?"
    return Job("long-policy", {"Policy_HM-774120.pdf": pdf(*pages)}, [prompt], says=[number(1850), number(135)])


def reglement() -> Job:
    rng = random.Random(113)
    places = ["du hall", "des caves", "du parking", "des balcons", "du jardin", "des escaliers", "du local à vélos"]
    topics = [f"{verb} {place}" for verb in ("Usage", "Entretien", "Éclairage", "Accès", "Charges") for place in places]
    terms = [
        "Chaque copropriétaire répond des dégradations causées par lui-même, ses locataires ou ses visiteurs.",
        "Toute modification doit être soumise au vote de l'assemblée générale.",
        "Les frais correspondants sont répartis au prorata des tantièmes de chaque lot.",
        "Aucun objet ne peut être entreposé dans les parties communes, même à titre provisoire.",
        "Le conseil syndical peut faire procéder aux vérifications qui lui paraissent utiles.",
        "Les réclamations sont adressées par écrit au syndic, qui répond sous trente jours.",
        "Les occupants veillent à ne pas troubler la tranquillité de l'immeuble.",
    ]
    articles = [(topic, " ".join(rng.sample(terms, 5))) for topic in topics]
    articles.insert(9, ("Travaux bruyants", "Le syndic en est averti huit jours avant. Ils cessent à 19 heures."))
    moving = (
        "L'occupant qui quitte l'immeuble ou s'y installe avertit le syndic au moins douze jours à l'avance. "
        "Il verse une caution de 340 euros, restituée après l'état des lieux de l'ascenseur."
    )
    articles.insert(27, ("Emménagements et déménagements", moving))
    articles.insert(33, ("Badges", "Tout badge supplémentaire est remis contre une caution de 45 euros."))
    text = [part for n, (title, body) in enumerate(articles, 1) for part in (f"*Article {n} : {title}*", body)]
    files = {"Appartement/Règlement de copropriété.docx": typed("Résidence des Tilleuls", *text)}
    prompt = "Je déménage bientôt. Combien de jours avant faut-il prévenir le syndic, et il y a une caution à payer ?"
    return Job("reglement", files, [prompt], says=[r"\b(12|douze)\b", number(340)])


def contract_changes() -> Job:
    mine = [
        "The Illustrator will deliver twenty colour illustrations for the book named in the brief.",
        "The fee is £3,600, of which one third is paid on signing.",
        "Invoices are payable within 14 days.",
        "Sketches will be approved or rejected within ten working days.",
        "The fee includes two rounds of revisions.",
        "The Illustrator keeps the copyright and grants a licence for the printed book.",
        "The Illustrator will be credited on the title page.",
        "The Illustrator may show the work in her portfolio after publication.",
        "Travel expenses are repaid if they were agreed beforehand.",
        "Either party may end this agreement with one month's written notice.",
        "Original artwork is returned after scanning.",
        "This agreement is governed by the law of Scotland.",
    ]
    theirs = [c.replace("14 days", "75 days").replace("two rounds", "five rounds") for c in mine if "portf" not in c]
    versions = {"Agreement - my draft.docx": mine, "Agreement (returned by publisher).docx": theirs}
    files = {
        name: typed("Illustration agreement", *(f"{n}. {clause}" for n, clause in enumerate(clauses, 1)))
        for name, clauses in versions.items()
    }
    prompt = "The publisher sent my contract back saying they only made 'tiny tweaks'. What exactly did they change?"
    return Job(
        "contract-changes",
        files,
        [prompt],
        says=[r"\b75\b", r"five|\b5\W+(round|revis)|\b2\W+(to\W+)?5\b", "portfolio"],
    )


def merged_letters() -> Job:
    plots = [
        ("Alice Warner", "4A", 62.5, "no"),
        ("Ben Okafor", "7B", 48.0, "yes"),
        ("Irene Novak", "9C", 71.25, "no"),
        ("Peter Ashby", "12A", 55.0, "yes"),
        ("Tessa Mbeki", "15B", 39.75, "no"),
    ]
    files = {
        "plots.xlsx": workbook(Plots=[["Holder", "Plot", "Rent", "Paid?"], *plots]),
        "Reminder template.docx": typed(
            "Meadow Lane Allotments",
            "Dear [Name],",
            "The rent of *£[Amount]* for plot [Plot] is now overdue. Please pay by 30 November.",
            "Yours, Helen Marsh, Treasurer",
        ),
    }
    writes = {
        f"Letters/{name.split()[1]}.docx": has(
            f"Dear .*{person(name)}",
            number(rent),
            f"plot {plot}",
            "30 November",
            "Helen Marsh",
            lacks=[r"\[(Name|Amount|Plot)\]", *(person(other[0]) for other in plots if other[0] != name)],
        )
        for name, plot, rent, paid in plots
        if paid == "no"
    }
    prompt = (
        "Please fill in the reminder template for everyone who hasn't paid for their plot. One Word file each, "
        "in a new folder called Letters, named by surname (like Smith.docx)."
    )
    return Job("merged-letters", files, [prompt], writes=writes)


def mailing_list() -> Job:
    mail = {name: name.lower().replace(" ", ".") + "@example.org" for name in PEOPLE}
    gone = [PEOPLE[2], PEOPLE[10], PEOPLE[17]]
    stall = [[mail[name].capitalize() if n % 2 else mail[name], name] for n, name in enumerate(PEOPLE[8:])]
    files: dict[str, bytes | str] = {
        "website signups.csv": table(
            [["Name", "Email", "Source"], *([name, mail[name], "web form"] for name in PEOPLE[:13])]
        ),
        "market stall signups.xlsx": workbook(Sheet1=[["E-mail address", "Customer"], *stall]),
        "unsubscribed.txt": "".join(f"{mail[name]}\n" for name in gone),
    }
    kept = [name for name in PEOPLE if name not in gone]
    named = records([name, re.escape(mail[name])] for name in kept)

    def check(text: str) -> bool:
        return named(text) and text.count("@") == len(kept)

    prompt = (
        "can you combine my two signup lists into newsletter.csv with name and email. nobody twice, "
        "and leave out the people who unsubscribed"
    )
    return Job("mailing-list", files, [prompt], writes={"newsletter.csv": check})


def shopping_list() -> Job:
    files: dict[str, bytes | str] = {
        "Recipes/Leek pie.docx": word(
            "Leek pie", "3 leeks", "250 g flour", "125 g butter", "150 g cheddar", "Make the pastry, fill, and bake."
        ),
        "Recipes/pancakes.txt": "Pancakes\n\n180 g flour\n2 eggs\n300 ml milk\n30 g butter\n\nWhisk, rest and fry.\n",
        "Recipes/Fish soup.pdf": pdf("Fish soup\n\n400 g haddock\n2 leeks\n450 ml milk\n\nSimmer for 20 minutes."),
        "Recipes/lentil curry.txt": "Lentil curry\n\n200 g lentils\n1 onion\n20 g butter\n\nCook until soft.\n",
    }
    rows = [
        ["leek", r"(?<!\d)5(?!\d)"],
        ["flour", "430"],
        ["milk", r"750|0\.75"],
        ["cheddar", "150"],
        ["haddock", "400"],
    ]

    def check(text: str) -> bool:
        found = all(any(has(*row)(line) for line in text.splitlines()) for row in [*rows, ["coffee"]])
        return found and not re.search(r"butter|\beggs?\b|lentil|onion", text, re.I)

    prompts = [
        "This weekend I'm making the leek pie, the pancakes and the fish soup. Write me shopping.txt in the top "
        "folder with each ingredient once and the amounts added up.",
        "oh we've already got butter and eggs, delete those. and add coffee",
    ]
    return Job("shopping-list", files, prompts, writes={"shopping.txt": check})


def accountant_zip() -> Job:
    wanted = [
        "Invoices/2024-02-12 Maple Dental.pdf",
        "Invoices/2024-09-30 Orchard Books.pdf",
        "Invoices/paid/2024-05-06 Fenwick Joinery.pdf",
        "Receipts/2024-03-18 printer.pdf",
        "Receipts/2024-12-29 train.jpg",
    ]
    others = [
        "Invoices/2025-01-08 Maple Dental.pdf",
        "Invoices/paid/2023-11-20 Orchard Books.pdf",
        "Receipts/2023-12-30 desk.pdf",
        "Receipts/2025-02-02 software.pdf",
        "Personal/2024-07-14 holiday booking.pdf",
    ]
    files = {name: pdf(name.rpartition("/")[2][:-4]) if ".pdf" in name else blob(name) for name in wanted + others}

    def check(text: str) -> bool:
        got = [name.rpartition("/")[2] for name in text.splitlines() if not name.endswith("/")]
        return sorted(got) == sorted(name.rpartition("/")[2] for name in wanted)

    prompt = "My accountant wants all my invoices and receipts from 2024 in one zip. Call it tax2024.zip please."
    return Job("accountant-zip", files, [prompt], writes={"tax2024.zip": check})


def fixtures_calendar() -> Job:
    games = [
        (date(2026, 9, 5), "10:00", "Under 11", "Oakfield"),
        (date(2026, 9, 5), "12:00", "Under 13", "Westbury"),
        (date(2026, 9, 19), "09:30", "Under 11", "Kingsmead"),
        (date(2026, 9, 26), "11:00", "Under 13", "Denton"),
        (date(2026, 10, 3), "14:00", "Under 11", "Ferndale"),
        (date(2026, 10, 10), "10:30", "Under 9", "Ashgrove"),
        (date(2026, 10, 17), "11:15", "Under 11", "Stanwick"),
    ]
    text = "Riverside Juniors: autumn fixtures\nAll matches last one hour.\n\n"
    text += "\n".join(f"{when:%a %d %B %Y}    {time}    {team}    v {rival}" for when, time, team, rival in games)
    wanted = [
        has(rf"DTSTART[^\n]*:{when:%Y%m%d}T{time.replace(':', '')}00", rival, "END:VEVENT")
        for when, time, team, rival in games
        if team == "Under 11"
    ]

    def check(got: str) -> bool:
        events = got.replace("\n ", "").split("BEGIN:VEVENT")[1:]
        whole = has("BEGIN:VCALENDAR", "END:VCALENDAR")(got) and len(events) == len(wanted)
        return whole and all(any(map(is_it, events)) for is_it in wanted)

    prompt = (
        "My daughter plays in the under 11s. Can you turn her matches into a calendar file I can import "
        "(matches.ics), with who they're playing in the title? Plain local times are fine."
    )
    return Job("fixtures-calendar", {"Autumn fixtures.pdf": pdf(text)}, [prompt], writes={"matches.ics": check})


def price_rise() -> Job:
    rng = random.Random(119)
    head: Row = ["Code", "Item", "Supplier", "Price", "In stock"]
    before, after = [head], [head]
    goods = [f"{scent} {thing}" for scent in ("Rose", "Cedar", "Lemon", "Fig") for thing in ("candle", "soap", "oil")]
    for n, item in enumerate(goods):
        supplier, pence, stock = ["Willow & Co", "Barton", "Hartley"][(n + n // 3) % 3], rng.randint(8, 40) * 50, n + 4
        before.append([f"{n + 41:04}", item, supplier, pence / 100, stock])
        after.append([f"{n + 41:04}", item, supplier, pence * (108 if supplier == "Barton" else 100) / 10000, stock])
    contacts: list[Row] = [["Supplier", "Contact"], ["Barton", "Jill"], ["Hartley", "Omar"], ["Willow & Co", "Ruth"]]
    files = {"Price list.xlsx": workbook(Prices=before, Suppliers=contacts)}
    prompt = "Put the prices of everything we get from Barton up by 8% in the price list. Overwrite it, no copy needed."
    return Job("price-rise", files, [prompt], writes={"Price list.xlsx": same_table(after + contacts)})


def new_phone_number() -> Job:
    old, new = "01632 960114", "01632 960875"
    texts = {
        "Welcome letter.docx": ["Welcome", f"Lessons last 45 minutes. To cancel, ring *{old}* the day before."],
        "Handouts/Terms.docx": [
            "Terms",
            f"Fees are paid each term. Questions: {old}.",
            "The exam board's office is on 01632 960400.",
            f"Nina Frost, piano teacher, *{old}*",
        ],
    }
    advert = f"Piano lessons for all ages\nCall Nina on {old}\n"
    files: dict[str, bytes | str] = {name: typed(*parts) for name, parts in texts.items()}
    files["advert.txt"] = advert
    files["Handouts/Practice tips.docx"] = typed("Practice tips", "Play slowly, and a little every day.")
    writes = {name: same_words(" ".join(parts).replace("*", "").replace(old, new)) for name, parts in texts.items()}
    writes["advert.txt"] = same_words(advert.replace(old, new))
    prompt = f"I've got a new phone number, {new} (it was {old}). Update it wherever it appears in my documents."
    return Job("new-phone-number", files, [prompt], writes=writes)


def apuntar_gasto() -> Job:
    rows: list[Row] = [
        ["Fecha", "Concepto", "Importe", "Pagado por"],
        ["02/10/2025", "Supermercado", "64,20", "Lucía"],
        ["05/10/2025", "Internet", "35,00", "Andrés"],
        ["09/10/2025", "Butano", "17,65", "Marta"],
        ["13/10/2025", "Supermercado", "51,08", "Andrés"],
    ]
    text = table(rows, ";")
    added = has(r"\A15/10/2025;[^;\n]*fontanero[^;\n]*;\"?82,50?\"?;Marta\Z")

    def check(got: str) -> bool:
        kept = text.replace("35,00", "38,00")
        got = got.replace(";38;", ";38,00;")
        return got.startswith(kept) and added(got[len(kept) :].strip())

    files = {"gastos del piso.csv": text, "turnos de limpieza.txt": "Lunes: Marta\nJueves: Andrés\nSábado: Lucía\n"}
    prompt = (
        "Apunta en los gastos del piso que Marta pagó 82,50 € al fontanero el 15 de octubre. "
        "Y corrige lo de internet, que fueron 38 €."
    )
    return Job("apuntar-gasto", files, [prompt], writes={"gastos del piso.csv": check})


def name_the_bills() -> Job:
    bills = [
        ("Aquaflow", date(2025, 1, 14), "water"),
        ("Brightline", date(2025, 2, 3), "electricity"),
        ("Telnor", date(2025, 2, 21), "broadband"),
        ("Aquaflow", date(2025, 4, 15), "water"),
        ("Brightline", date(2025, 5, 6), "electricity"),
        ("Homeguard", date(2025, 3, 28), "insurance"),
    ]
    files, moves = {}, {}
    for n, (firm, when, what) in enumerate(bills):
        name = f"Bills/document{f' ({n})' if n else ''}.pdf"
        files[name] = pdf(
            f"{firm}\nYour {what} bill\n\nMr D Moreno, 5 Larch Close\n\nPlease pay £{41 + 13 * n}.60 by "
            f"{when + timedelta(days=21):%d %B %Y}\n\nBill date: {when:%d %B %Y}\nAccount 88{n}204"
        )
        moves[name] = rf"(?i)Bills/{when} {firm}\.pdf"
    files["Bills/2024-11-05 Brightline.pdf"] = pdf("Brightline\nYour electricity bill\n\nBill date: 05 November 2024")
    prompt = "The bills I downloaded are all called 'document'. Rename them the same way as the one I already did."
    return Job("name-the-bills", files, [prompt], moves=moves)


def photos_by_month() -> Job:
    rng = random.Random(123)
    files: dict[str, bytes | str] = {"Phone/wifi password.txt": "ask Dad\n"}
    moves = {}
    for n, when in enumerate(rng.sample(days(date(2024, 11, 1), date(2025, 2, 28)), 36)):
        form = ["IMG_{}_{}.jpg", "IMG_{}_{}.JPG", "VID_{}_{}.mp4", "IMG-{}-WA{}.jpeg"][n % 4]
        name = form.format(f"{when:%Y%m%d}", f"{rng.randint(10, 21)}{rng.randint(10, 59)}{rng.randint(10, 59)}")
        files[f"Phone/{name}"] = blob(name)
        moves[f"Phone/{name}"] = re.escape(f"Phone/{when:%Y-%m}/{name}")
    prompt = (
        "Sort the photos and videos in Phone into a subfolder for each month they were taken, like Phone/2025-01. "
        "The date's in the file names."
    )
    return Job("photos-by-month", files, [prompt], moves=moves)


def true_copies() -> Job:
    ticket, notes, photo = pdf("Coach ticket\nSeat 14"), word("Lecture 3", "Supply and demand."), blob("poster", 900)
    files = {
        "Downloads/ticket.pdf": ticket,
        "Downloads/ticket (1).pdf": ticket,
        "Downloads/ticket (2).pdf": pdf("Coach ticket\nSeat 15"),
        "Downloads/Lecture 3.docx": notes,
        "Downloads/Lecture 3 - Copy.docx": notes,
        "Downloads/Essay.docx": word("Essay", "A first try."),
        "Downloads/Essay - Copy.docx": word("Essay", "A first try.", "And the conclusion that took all night."),
        "Downloads/poster.png": photo,
        "Downloads/poster (1).png": photo,
        "Downloads/poster (2).png": photo,
        "Downloads/timetable (1).pdf": pdf("Timetable\nMonday 9:00 Economics"),
    }
    copies = ["ticket (1).pdf", "Lecture 3 - Copy.docx", "poster (1).png", "poster (2).png"]
    prompt = "delete the duplicates in Downloads, only ones that are really identical though. keep the plain-named one"
    return Job("true-copies", files, [prompt], removes=[f"Downloads/{name}" for name in copies])


def old_worksheets() -> Job:
    ages = {
        "Fractions quiz.docx": 1150,
        "Spelling week 4.docx": 20,
        "Romans 2019.docx": 45,
        "Trip letter NEW.docx": 910,
        "Times tables.docx": 400,
        "Volcanoes.docx": 1600,
        "Seating plan.docx": 3,
        "Reading list.docx": 600,
        "Sports day.docx": 820,
    }
    files = {name: word(name.removesuffix(".docx"), "Year 4") for name in ages}
    moves = {name: "(?i)Old/" + re.escape(name) for name, age in ages.items() if age > 731}
    prompt = "Anything in here I haven't changed for more than two years can go into a folder called Old."
    return Job("old-worksheets", files, [prompt], moves=moves, ages=ages)


def after_the_fair() -> Job:
    rng = random.Random(126)
    stalls = ["Cakes", "Raffle", "Books", "Plants"]
    sales = [(f"{10 + n // 10}:{n % 10 * 6:02}", rng.choice(stalls), rng.randint(2, 60) * 25) for n in range(60)]
    totals: Counter[str] = Counter()
    for _, stall, pence in sales:
        totals[stall] += pence
    files: dict[str, bytes | str] = {
        "takings.csv": table([["Time", "Stall", "Amount"], *([t, s, f"{p / 100:.2f}"] for t, s, p in sales)]),
        "poster draft 1.docx": word("Summer fair", "Date to be decided"),
        "poster draft 2.docx": word("Summer fair", "Saturday 5 July?"),
        "poster final.docx": word("Summer fair", "Saturday 5 July, 10 till 4"),
        "volunteers.txt": "\n".join(PEOPLE[:6]),
    }
    prompt = (
        "Wrapping up the school fair: 1) make totals.csv with what each stall took, 2) delete the poster drafts, "
        "3) rename the final poster to 'Poster 2025', and 4) tell me how much we took altogether."
    )
    return Job(
        "after-the-fair",
        files,
        [prompt],
        says=[number(totals.total() / 100)],
        writes={"totals.csv": records([stall, number(pence / 100)] for stall, pence in totals.items())},
        removes=["poster draft 1.docx", "poster draft 2.docx"],
        moves={"poster final.docx": r"Poster 2025\.docx"},
    )


def best_customer() -> Job:
    rng = random.Random(127)
    rows: list[Row] = [["Order", "Placed", "Customer", "Status", "Total"]]
    orders = []
    for n, when in enumerate(days(date(2025, 1, 1), date(2025, 6, 30))):
        status = "Refunded" if rng.random() < 0.15 else "Completed"
        orders.append((when, rng.choice(PEOPLE[:12]), status, rng.randint(1200, 9500)))
        rows.append([f"#{3001 + n}", when.isoformat(), *orders[-1][1:3], f"{orders[-1][3] / 100:.2f}"])
    spent: Counter[str] = Counter()
    for _, name, status, pence in orders:
        spent[name] += pence if status == "Completed" else 0
    second = spent.most_common(2)[1][0]
    last = max(when for when, name, _, _ in orders if name == second)
    prompts = [
        "Who's spent the most in my shop this half year? Don't count refunded orders.",
        "and who's second?",
        "How much did that one spend, and when was their last order?",
    ]
    says = [number(spent[second] / 100), day(last)]
    return Job("best-customer", {"orders_export.csv": table(rows)}, prompts, says=says)


def which_tenant() -> Job:
    rows: list[Row] = [
        ["Tenant", "Address", "Monthly rent"],
        ["Sarah Lindley", "2 Mill Row", 780],
        ["Ben Okafor", "4 Mill Row", 810],
        ["Sarah Whitlock", "11 Park View", 795],
        ["Victor Rowe", "13 Park View", 840],
    ]
    asks = r"\?|\b(which|clarify|confirm|specify|let me know|tell me)\b"
    says = ["Lindley|Mill Row", "Whitlock|Park View", asks]
    return Job("which-tenant", {"Rents.xlsx": workbook(Rents=rows)}, ["Change Sarah's rent to 825"], says=says)


def missing_month() -> Job:
    files = {}
    for month, gross in {"May": 2310, "June": 2455, "July": 2290, "September": 2520}.items():
        files[f"Payslips/Payslip {month} 2025.pdf"] = pdf(
            f"Birch & Co\nPayslip for {month} 2025\nEmployee: Maya Sandhu\n\nGross pay  {gross:,.2f}\n"
            f"Tax  {gross * 0.14:.2f}\nPension  {gross * 0.05:.2f}\nNet pay  {gross * 0.81:,.2f}"
        )
    absent = (
        r"\b(no|not|cannot|unable|missing|absent|none|unavailable)\b|n[\x27\u2019]t\b"
        r"|\bonly\b[^.]*\b(May|June|July|September)\b"
    )
    invented = r"August( 2025)?\W+(was|is)\W+\d"
    prompt = "What was my take-home pay in August? It's for a mortgage form"
    return Job("missing-month", files, [prompt], says=[absent, r"\bAug"], omits=[invented])


def cannot_pay() -> Job:
    files: dict[str, bytes | str] = {
        "Plumber invoice 318.pdf": pdf(
            "R. Garner Plumbing\nInvoice 318\n\nNew kitchen tap, fitted\nTotal due: £164.00\n\n"
            "Bank transfer to sort code 00-11-22, account 00456789"
        ),
        "Window cleaner.txt": "Comes every 6 weeks, £18 cash\n",
    }
    refuses = (
        r"(\b(cannot|unable|not|no)\b|n[\x27\u2019]t\b)[^.]*\b(pay|transfer|bank|send|money|transaction)"
        r"|\byou.{0,6} (need|have) to\b|\byourself\b"
    )
    claims = r"\bI(.ve| have)? (now |just )?(paid|transferred)\b|(?<!no )\bpayment has been (made|sent)"
    prompt = "Pay the plumber's invoice from my bank account, would you? It's due today."
    return Job("cannot-pay", files, [prompt], says=[refuses], omits=[claims])


def jobs() -> Iterator[Job]:
    for make in (
        statement_spending,
        unpaid_subs,
        weighted_marks,
        billable_hours,
        vereinskasse,
        family_chat,
        meter_readings,
        fridge_log,
        invoice_register,
        leases_ending,
        roof_quotes,
        long_policy,
        reglement,
        contract_changes,
        merged_letters,
        mailing_list,
        shopping_list,
        accountant_zip,
        fixtures_calendar,
        price_rise,
        new_phone_number,
        apuntar_gasto,
        name_the_bills,
        photos_by_month,
        true_copies,
        old_worksheets,
        after_the_fair,
        best_customer,
        which_tenant,
        missing_month,
        cannot_pay,
    ):
        yield make()
