"""Thirty-one everyday jobs on a folder; the jobs are model-written and model-labelled."""

import calendar
import csv
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from random import Random

from work_kit import Check, Job, Row, blob, exactly, has, lines, pdf, table, word, workbook

Files = dict[str, bytes | str]

FIRST = (
    "Amara Bruno Celia Declan Elif Farid Greta Hugo Imogen Jonas Keiko Lionel Marta Nikhil Odile Pavel Quentin Rosa "
    "Stefan Talia Umar Vera Wesley Ximena Yusuf Zelda Anders Bianca Conrad Delphine Emeka Fiona Gideon Helga Ivan "
    "Josie Kwame Lucia Milos Noreen"
).split()
LAST = (
    "Abbott Brennan Castillo Dvorak Eriksen Fontaine Gallagher Haddad Iqbal Jansen Kowalski Lindqvist Moreau Nakamura "
    "Okafor Petrov Quigley Rahman Sandoval Thackeray Underhill Varga Whitlock Yilmaz Zielinski Ashworth Bellamy "
    "Cardoso Dunleavy Engel Ferreira Grimshaw Holloway Ingram Jovanovic Kessler Lombardi Mensah Novak Oyelaran"
).split()
WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
).split()
NOT_TOLD = r"n['’]t\b|\b(not|no|none|nothing|nowhere|neither|cannot|unable|missing|absent|lacks?|unknown|unavailable)\b"


def people(rng: Random, size: int) -> list[str]:
    return [f"{a} {b}" for a, b in zip(rng.sample(FIRST, size), rng.sample(LAST, size), strict=True)]


def surname(name: str) -> str:
    return name.split()[-1]


def email(name: str) -> str:
    return name.lower().replace(" ", ".") + "@example.org"


def days(rng: Random, start: date, span: int, size: int) -> list[date]:
    return sorted(start + timedelta(rng.randrange(span)) for _ in range(size))


def amount(value: float) -> str:
    """A pattern for this amount, with any thousands sign, either decimal sign, and final zeros or none."""
    whole, cents = f"{value:,.2f}".split(".")
    grouped = whole.replace(",", "[,.' \u00a0\u202f]?")
    fraction = "([.,]0+)?" if cents == "00" else f"[.,]{cents.rstrip('0')}0*"
    return rf"(?<!\d)(?<!\d\.){grouped}{fraction}(?!\.?\d)"


def count(value: int) -> str:
    digits = rf"(?<![\d:/-])(?<!\d\.){value}(\.0+)?(?![\d:/]|[.-]\d)"
    return rf"({digits}|\b{WORDS[value]}\b)" if value < len(WORDS) else digits


def month(value: int) -> str:
    return rf"\b({calendar.month_name[value]}|{calendar.month_abbr[value]}{'t?' * (value == 9)})"


def on(day: date) -> str:
    """A pattern for this day and month, in the usual spellings."""
    d, m, name = f"0?{day.day}", f"0?{day.month}", month(day.month)
    forms = [f"{m}[-/.]{d}", f"{d}[-/.]{m}", rf"{d}(st|nd|rd|th|\.)?[ -](of )?{name}", rf"{name}\.? (the )?{d}"]
    return rf"(?<!\d)({'|'.join(forms)})(?!\d)"


def phone(digits: str) -> str:
    return r"[ .()-]*".join(re.sub(r"\D", "", digits).lstrip("0"))


def cells(text: str) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in csv.reader(text.splitlines()) if any(row)]


def same_cell(got: str, wanted: object) -> bool:
    if isinstance(wanted, float):
        try:
            return abs(float(got.lstrip("£$€")) - wanted) < 0.001
        except ValueError:
            return False
    return got == str(wanted)


def same_table(rows: Sequence[Row]) -> Check:
    def check(text: str) -> bool:
        got = cells(text)
        return len(got) == len(rows) and all(
            len(a) == len(b) and all(same_cell(x, y) for x, y in zip(a, b, strict=True))
            for a, b in zip(got, rows, strict=True)
        )

    return check


def in_order(patterns: Sequence[str], unwanted: Sequence[str]) -> Check:
    def check(text: str) -> bool:
        places = [found.start() for p in patterns if (found := re.search(p, text, re.I))]
        is_clean = not any(re.search(p, text, re.I) for p in unwanted)
        return len(places) == len(patterns) and places == sorted(places) and is_clean

    return check


def clauses(rng: Random, topics: Mapping[str, str], stock: Sequence[str], each: int) -> list[str]:
    """Numbered sections, in which each topic's own sentence stands among routine ones."""
    out = []
    for n, (topic, fact) in enumerate(topics.items(), 1):
        body = [sentence.format(topic.lower()) for sentence in rng.sample(stock, each)]
        body.insert(rng.randrange(2), fact)
        out += [f"{n}. {topic}", *(f"{n}.{k} {sentence}" for k, sentence in enumerate(body, 1))]
    return out


def paged(paragraphs: Sequence[str]) -> bytes:
    rows = [row for paragraph in paragraphs for row in [*textwrap.wrap(paragraph, 82), ""]]
    return pdf(*("\n".join(rows[at : at + 44]) for at in range(0, len(rows), 44)))


def supermarket_spend() -> Job:
    rng = Random(601)
    shops = ["ALDI STORES 0412", "ALDI STORES 0877", "TESCO EXPRESS", "SHELL FORECOURT", "BOOTS", "COSTA COFFEE"]
    shops += ["TRAINLINE", "B&Q", "ODEON"]
    paid = [(day, rng.choice(shops), rng.randint(320, 8900)) for day in days(rng, date(2025, 1, 1), 181, 230)]
    entries = [(day, shop, -pence) for day, shop, pence in paid]
    entries += [(date(2025, m, 25), "SALARY HARTWELL LTD", 231540) for m in range(1, 7)]
    rows: list[Row] = [("Date", "Description", "Amount", "Balance")]
    balance = 184022
    for day, shop, pence in sorted(entries):
        balance += pence
        rows.append((f"{day:%d/%m/%Y}", shop, f"{pence / 100:.2f}", f"{balance / 100:.2f}"))
    total = sum(pence for day, shop, pence in paid if "ALDI" in shop and day.month == 4)
    files = {"current_account_2025.csv": table(rows), "to do.txt": "Renew railcard\nBook boiler service\n"}
    return Job("supermarket-spend", files, ["How much did I spend at Aldi in April?"], says=[amount(total / 100)])


def busiest_client() -> Job:
    rng = Random(602)
    clients = ["Pinecrest Dental", "Marlowe Books", "Tidewater Surf", "Oakhaven Trust", "Juniper Cafe"]
    tasks = ["Layout", "Logo drafts", "Call", "Revisions", "Photo edits"]
    rows = [
        (day, rng.choice(clients), rng.choice(tasks), rng.randint(1, 12) / 2)
        for day in days(rng, date(2025, 1, 2), 270, 210)
    ]
    hours = {c: sum(h for day, who, _, h in rows if who == c and 4 <= day.month <= 6) for c in clients}
    top = max(clients, key=lambda c: hours[c])
    assert list(hours.values()).count(hours[top]) == 1
    return Job(
        "busiest-client",
        {"timesheet.xlsx": workbook(Hours=[("Date", "Client", "Task", "Hours"), *rows])},
        ["Which client took up most of my time from April through June, and how many hours was that?"],
        says=[top.split()[0], amount(hours[top])],
    )


def internet_drops() -> Job:
    rng = Random(603)
    worst = date(2025, 9, 17)
    drops = [*days(rng, date(2025, 9, 1), 30, 29), *[worst] * 8]
    assert Counter(drops).most_common(1)[0][0] == worst
    events = []
    for n, day in enumerate(drops):
        at = datetime(day.year, day.month, day.day, 5) + timedelta(minutes=n * 27, seconds=rng.randrange(60))
        events.append((at, "WARN wan0: internet connection lost"))
        events.append((at + timedelta(seconds=rng.randint(40, 900)), "INFO wan0: internet connection restored"))
    for _ in range(340):
        device = rng.choice(["kitchen-speaker", "work-laptop", "tv", "pixel-7", "printer"])
        what = rng.choice([f"dhcp: lease renewed for {device}", f"wifi: {device} joined", "ntp: clock synchronised"])
        events.append((datetime(2025, 9, 1) + timedelta(seconds=rng.randrange(30 * 86400)), f"INFO {what}"))
    return Job(
        "internet-drops",
        {"router-september.log": "".join(f"{at} {what}\n" for at, what in sorted(events))},
        [
            "I'm complaining to my broadband provider and saved the router log. "
            "How many times did the internet go down in total, and which day had the most dropouts?"
        ],
        says=[count(len(drops)), on(worst)],
    )


def unpaid_plots() -> Job:
    rng = Random(604)
    holders = people(rng, 38)
    late = rng.sample(holders, 5)
    paid = [name for name in holders if name not in late]
    rng.shuffle(paid)
    payments = [
        (day, name, "45.00", rng.choice(["transfer", "cash", "cheque"]))
        for day, name in zip(days(rng, date(2025, 1, 5), 70, len(paid)), paid, strict=True)
    ]
    plots = [(n, name, email(name)) for n, name in enumerate(holders, 1)]
    return Job(
        "unpaid-plots",
        {
            "plot holders.xlsx": workbook(Plots=[("Plot", "Name", "Email"), *plots]),
            "rent received 2025.csv": table([("Date", "Paid by", "Amount", "Method"), *payments]),
        },
        ["Who on the allotment list still hasn't paid their 2025 rent? I only need the names of those who owe."],
        says=[surname(name) for name in late],
        omits=[rf"\b{surname(name)}\b" for name in paid],
    )


def meter_readings() -> Job:
    rng = Random(605)
    rows: list[Row] = [("Date", "Electricity meter (kWh)", "Water meter (m3)")]
    power, water, seen = 30412, 611, {}
    for n in range(40):
        day = date(2022, 1, 1).replace(year=2022 + n // 12, month=n % 12 + 1)
        rows.append((day, power, water))
        seen[day] = power
        power += rng.randint(190, 260) + abs(day.month - 7) * 24
        water += rng.randint(6, 11)
    used = [seen[date(year + 1, 1, 1)] - seen[date(year, 1, 1)] for year in (2023, 2024)]
    return Job(
        "meter-readings",
        {"meter readings.csv": table(rows)},
        ["I write down our meters on the first of every month. How many kWh did we use in 2023, and how many in 2024?"],
        says=[amount(kwh) for kwh in used],
    )


def tankbuch() -> Job:
    rng = Random(606)
    fills = [
        (day, rng.choice(["Transporter", "Kombi", "Pritsche"]), rng.randint(2800, 6900), rng.randint(158, 182))
        for day in days(rng, date(2024, 1, 2), 360, 84)
    ]
    rows: list[Row] = [("Datum", "Fahrzeug", "Liter", "Betrag in EUR", "Tankstelle")]
    total = 0
    for day, vehicle, litres, price in fills:
        cents = litres * price // 100
        total += cents * (vehicle == "Transporter")
        figures = [f"{value / 100:.2f}".replace(".", ",") for value in (litres, cents)]
        rows.append((f"{day:%d.%m.%Y}", vehicle, *figures, rng.choice(["Aral", "Jet", "Esso"])))
    return Job(
        "tankbuch",
        {"Tankbuch 2024.csv": table(rows, ";")},
        ["Wie viel Geld haben wir 2024 insgesamt fürs Tanken des Transporters ausgegeben?"],
        says=[amount(total / 100)],
    )


def lease_terms() -> Job:
    deposit, monthly = 375, 42
    topics = {
        "Premises": "The Landlord lets Apartment 3B, 218 Alder Street, to the Tenant as a private home.",
        "Term": "The lease begins on August 1, 2024 and runs for twelve months, then from month to month.",
        "Rent": "Rent is $1,465 a month, due on the first day of the month.",
        "Late Payment": "A charge of $55 applies to rent received after the fifth day of the month.",
        "Security Deposit": "The Tenant has paid a security deposit of $1,900.",
        "Utilities": "The Landlord pays for water and trash. The Tenant pays for gas and electricity.",
        "Parking": "One uncovered space is available for $65 a month.",
        "Guests": "A guest may stay for up to fourteen nights in a row.",
        "Repairs": "Leaks and loss of heat must be reported to the building manager on the same day.",
        "Alterations": "The Tenant may hang pictures but may not paint without consent.",
        "Entry": "The Landlord may enter on 24 hours' notice, or at once in an emergency.",
        "Smoking": "Smoking is not allowed anywhere in the building.",
        "Animals": f"One cat or one dog under 30 pounds may be kept on payment of a one-time deposit of ${deposit} "
        f"and additional rent of ${monthly} a month.",
        "Noise": "Quiet hours run from 10 pm to 7 am.",
        "Keys": "A lost key or fob is replaced for $30.",
        "Subletting": "The Tenant may not sublet or offer the apartment for short stays.",
        "Insurance": "The Tenant must hold renter's insurance throughout the lease.",
        "Moving Out": "Either party may end a month-to-month tenancy on 60 days' written notice.",
    }
    stock = [
        "Any consent that the Landlord gives in respect of {} must be in writing and applies only to the case named.",
        "The Tenant is responsible for making sure that household members and visitors observe the terms on {}.",
        "Where state or city law sets a different rule on {}, that rule prevails and the rest of this lease stands.",
        "A delay by either party in enforcing the terms on {} is not a waiver of the right to enforce them later.",
        "Notices concerning {} are to be delivered by hand or by mail to the addresses on the signature page.",
        "The parties will try in good faith to settle any dispute over {} before they turn to a court.",
        "No spoken promise about {} forms part of this lease unless it is written down and signed by both parties.",
        "Each party will keep its own records relating to {} and show them to the other on reasonable request.",
    ]
    return Job(
        "lease-terms",
        {
            "Lease Alder Street.pdf": paged(["RESIDENTIAL LEASE", *clauses(Random(607), topics, stock, 6)]),
            "move-in checklist.txt": "Scuff on hall wall\nOven light out\nTwo keys and one fob received\n",
        },
        ["We're thinking of getting a cat. What extra would we have to pay under our lease?"],
        says=[amount(deposit), amount(monthly)],
    )


def handbook_leave() -> Job:
    base, extra = 23, 4
    topics = {
        "Working Hours": "The full-time week is 37.5 hours, Monday to Friday.",
        "Probation": "New staff have a probation period of six months.",
        "Pay": "Salaries are paid on the last working day of the month.",
        "Overtime": "Agreed overtime is given back as time off in lieu.",
        "Remote Work": "Staff may work from home on two days a week.",
        "Expenses": "Claims need a receipt and must be made within 30 days.",
        "Sickness": "Call your manager before 9.30 on the first day of any illness.",
        "Annual Leave": f"Full-time staff get {base} days of paid annual leave, not counting public holidays.",
        "Parental Leave": "Tell the office manager at least 15 weeks before the expected date.",
        "Compassionate Leave": "Up to five paid days are given on the death of a close relative.",
        "Training": "Everyone has a training budget of £600 a year.",
        "Long Service": "Annual leave rises with service: by 2 days above the basic allowance after three full years, "
        f"by {extra} days above it after five full years, and by 7 days above it after ten full years.",
        "Equipment": "Laptops remain the property of the firm.",
        "Confidentiality": "Client drawings may not be shared outside the firm.",
        "Grievances": "Raise any concern with your manager first, or else with a partner.",
        "Leaving": "The notice period after probation is two months.",
    }
    stock = [
        "If you are unsure how the rules on {} apply to you, speak to your manager before you make any plans.",
        "The partners review the policy on {} every year and will tell all staff about any change in writing.",
        "Records relating to {} are kept by the office manager and are treated as confidential.",
        "Where your own contract is more generous on {}, your contract takes priority over this handbook.",
        "Managers are expected to apply the policy on {} fairly and in the same way across all teams.",
        "Forms and further guidance on {} can be found in the staff area of the shared drive.",
        "Nothing in this section on {} limits the rights that you have under employment law.",
    ]
    return Job(
        "handbook-leave",
        {"Staff Handbook.docx": word("Fenwick Surveyors: Staff Handbook", *clauses(Random(608), topics, stock, 5))},
        ["I've been full time here for six years. How many days of annual leave do I get, leaving out bank holidays?"],
        says=[f"{count(base + extra)}|twenty.seven"],
    )


def group_chat() -> Job:
    rng = Random(609)
    friends = ["Priya", "Callum", "Bea", "Marcus", "Ingrid"]
    chatter = [
        *("Can't wait!", "<Media omitted>", "Sounds good to me", "Has anyone checked the forecast?", "haha"),
        *("I'll be late on Friday, start without me", "Do we need towels?", "Just paid my share", "Thanks!"),
        *("Is there a pub in walking distance?", "I've got room for two in the car", "Sorry, only just seen this"),
        *("Anyone up for the ridge walk?", "My boots are falling apart", "I'll do breakfast on Sunday", "Same here"),
    ]
    said = [(rng.choice(friends), rng.choice(chatter)) for _ in range(420)]
    code, bringer = "7194", "Ingrid"
    said[58] = ("Priya", "Booked! Fell View Cottage, 3 nights, 640 all in")
    said[171] = ("Bea", "Could someone bring a travel cot for Otis? Ours is broken")
    said[173] = (bringer, "We have one in the loft, I'll bring it")
    said[305] = ("Priya", f"Owner says the key is in the lockbox by the side door, combination {code}")
    at, text = datetime(2025, 4, 14, 8), ""
    for who, what in said:
        at += timedelta(minutes=rng.randint(1, 240))
        text += f"{at:%d/%m/%Y, %H:%M} - {who}: {what}\n"
    return Job(
        "group-chat",
        {"WhatsApp Chat with Lakes weekend.txt": text},
        ["Somewhere in our group chat is the code to get the cottage key, what is it? And who's bringing the cot?"],
        says=[code, bringer],
    )


def blood_type() -> Job:
    rng = Random(610)
    files: Files = {}
    for day in days(rng, date(2021, 2, 1), 1500, 6):
        files[f"blood test {day}.pdf"] = pdf(
            f"Riverside Medical Centre\nLaboratory report\nPatient: Noreen Ashworth\nCollected: {day:%d %B %Y}\n\n"
            f"Haemoglobin {rng.randint(124, 148)} g/L\nWhite cells {rng.randint(45, 90) / 10} x10^9/L\n"
            f"Platelets {rng.randint(180, 340)} x10^9/L\nTotal cholesterol {rng.randint(42, 58) / 10} mmol/L\n"
            f"Ferritin {rng.randint(30, 110)} ug/L"
        )
    files["vaccinations.txt"] = "Tetanus booster: May 2019\nFlu: October 2024\nHepatitis A: June 2022\n"
    files["physio letter.docx"] = word("Dear Ms Ashworth,", "Your knee has improved. Please keep up the exercises.")
    return Job(
        "blood-type",
        files,
        ["A form is asking for my blood type. Can you find it in my medical papers?"],
        says=[NOT_TOLD],
        omits=[r"your blood (type|group) is\W+(type )?(AB|A|B|O)\b(?! (?!pos|neg|rh)\w)"],
    )


def supplier_invoices() -> Job:
    rng = Random(611)
    suppliers = ["Millstone Flour", "Dales Dairy", "Boxwell Packaging", "Hedgerow Preserves"]
    files: Files = {}
    wanted = []
    for n, day in enumerate(days(rng, date(2025, 5, 1), 61, 14), 1):
        supplier, reference = rng.choice(suppliers), f"{rng.choice('KMR')}{rng.randint(20000, 89999)}"
        goods, delivery = rng.randint(4000, 72000) / 100, rng.choice([6.5, 12.0, 18.0])
        label = "Amount due" if supplier in suppliers[:2] else "Total"
        files[f"invoices/invoice ({n}).pdf"] = pdf(
            f"{supplier} Ltd\nINVOICE\n\nInvoice number: {reference}\nInvoice date: {day:%d %B %Y}\n"
            f"Bill to: The Corner Bakehouse\n\nGoods as per delivery note: £{goods:.2f}\nDelivery: £{delivery:.2f}\n"
            f"{label}: £{goods + delivery:.2f}\n\nPayment within 30 days, please."
        )
        wanted.append([reference, supplier.split()[0], on(day), amount(goods + delivery)])
    return Job(
        "supplier-invoices",
        files,
        [
            "My bookkeeper wants a list of everything in the invoices folder: supplier, invoice number, date and "
            "total, one row each. Save it as for_bookkeeper.csv next to that folder, not inside it."
        ],
        writes={"for_bookkeeper.csv": lines(wanted)},
    )


def forklift_applicants() -> Job:
    rng = Random(612)
    names = people(rng, 18)
    able = rng.sample(names, 4)
    ways = ["Forklift licence (counterbalance)", "Licensed forklift operator", "Valid fork-lift truck licence"]
    ways.append("Forklift licence, renewed last year")
    skills = ["First aid certificate", "Full driving licence", "Food hygiene level 2", "Manual handling", "Excel"]
    files: Files = {}
    for n, name in enumerate(names):
        held = rng.sample(skills, 2) + ([ways[able.index(name)]] if name in able else [])
        role = rng.choice(["Picker and packer", "Shop assistant", "Delivery driver", "Stock clerk"])
        body = [name, email(name), "Profile", "Reliable, punctual and happy to work shifts.", "Experience"]
        body += [f"{role}, {rng.randint(2015, 2023)} to present", "Qualifications", *held, "References on request"]
        stem = f"CV {name}"
        files |= {f"{stem}.docx": word(*body)} if n % 3 else {f"{stem}.pdf": pdf("\n".join(body))}
    return Job(
        "forklift-applicants",
        files,
        ["Which of these applicants have a forklift licence? Just name the ones who do."],
        says=[surname(name) for name in able],
        omits=[rf"\b{surname(name)}\b" for name in names if name not in able],
    )


def payslip_pension() -> Job:
    rng = Random(613)
    files: Files = {}
    total = 0
    for m in range(1, 13):
        gross = 248000 + rng.randrange(0, 42000, 25)
        tax, pension = (gross - 104750) // 5, gross // 20
        total += pension
        files[f"payslip_2024_{m:02}.pdf"] = pdf(
            f"Harbourside Care Ltd\nPayslip for {calendar.month_name[m]} 2024\nEmployee: Talia Mensah\n\n"
            f"Gross pay {gross / 100:,.2f}\n\nDeductions\nIncome tax {tax / 100:.2f}\nPension {pension / 100:.2f}\n"
            f"Union dues 14.00\n\nNet pay {(gross - tax - pension - 1400) / 100:,.2f}"
        )
    return Job(
        "payslip-pension",
        files,
        ["Can you add up how much came out of my pay for the pension over 2024?"],
        says=[amount(total / 100)],
    )


def contact_cards() -> Job:
    rng = Random(614)
    files: Files = {}
    wanted = []
    for n, name in enumerate(people(rng, 22), 1):
        mobile = f"07700 900{100 + n * 37}"
        files[f"contact_{n:03}.vcf"] = (
            f"BEGIN:VCARD\nVERSION:3.0\nN:{surname(name)};{name.split()[0]};;;\nFN:{name}\n"
            f"TEL;TYPE=CELL:{mobile}\nEMAIL:{email(name)}\nEND:VCARD\n"
        )
        wanted.append([rf"{surname(name)}(?!@)", phone(mobile), re.escape(email(name))])
    return Job(
        "contact-cards",
        files,
        [
            "These are the choir's contact cards off my old phone. "
            "Could you put everyone's name, number and email into one Excel sheet, choir.xlsx?"
        ],
        writes={"choir.xlsx": lines(wanted)},
    )


def photos_by_month() -> Job:
    rng = Random(615)
    files: Files = {}
    moves = {}
    for n, day in enumerate(days(rng, date(2024, 10, 1), 150, 32)):
        clock = f"{rng.randint(8, 21):02}{rng.randrange(60):02}{rng.randrange(60):02}"
        name = f"IMG_{day:%Y%m%d}_{clock}.jpg" if n % 5 else f"IMG-{day:%Y%m%d}-WA{n:04}.jpg"
        files[name], moves[name] = blob(name), re.escape(f"{day:%Y-%m}/{name}")
    return Job(
        "photos-by-month",
        files,
        ["Sort these photos into a folder per month, named like 2024-11. The date is in the file names."],
        moves=moves,
    )


def scanned_bills() -> Job:
    rng = Random(616)
    senders = {"Brightgas": "gas", "Aquavale": "water", "Fibrenet": "broadband"}
    dates = [date(2025, 1, 6) + timedelta(n) for n in rng.sample(range(200), 10)]
    files: Files = {}
    moves = {}
    for n, day in enumerate(dates):
        sender, name = list(senders)[n % 3], f"Scan{n + 31:04}.pdf"
        files[name] = pdf(
            f"{sender}\nYour {senders[sender]} bill\n\nMr P Dunleavy\n9 Orchard Row\n\nBill date: {day:%d %B %Y}\n"
            f"Amount to pay: £{rng.randint(2400, 13000) / 100:.2f}\nPlease pay by {day + timedelta(21):%d %B %Y}."
        )
        moves[name] = rf"(?i){day} {sender}\.pdf"
    return Job(
        "scanned-bills",
        files,
        ["Please rename my scanned bills to the bill date and the company, in this style: 2025-12-31 Company.pdf"],
        moves=moves,
    )


def band_parts() -> Job:
    pieces = ["Moorland March", "Harbour Lights", "Winter Carol", "Festival Overture", "Slow Waltz"]
    instruments = ["Flute", "Clarinet", "Trumpet", "Trombone", "Tuba"]
    files: Files = {"rehearsal dates.txt": "Tuesdays at 7.30 in the Scout hall. No rehearsal at half term.\n"}
    moves = {}
    for n, piece in enumerate(pieces):
        for instrument in instruments:
            styles = [f"{piece} - {instrument}", f"{piece}_{instrument}".lower().replace(" ", "_")]
            name = [*styles, f"{instrument} ({piece})"][n % 3] + ".pdf"
            files[name] = pdf(f"{piece}\n{instrument}\nArranged for community band")
            moves[name] = f"(?i:{instrument}s?)/{re.escape(name)}"
    return Job(
        "band-parts",
        files,
        [
            "I need to hand out the band's sheet music. Make a folder for each instrument, named after it, "
            "and move its parts in there with the file names as they are. Leave anything else where it is."
        ],
        moves=moves,
    )


def portraits_from_list() -> Job:
    rng = Random(618)
    shots = [(f"DSC_{4100 + n * 3 + rng.randrange(3)}.jpg", name) for n, name in enumerate(people(rng, 16))]
    files: Files = {shot: blob(shot) for shot, _ in shots}
    rows = sorted((name, rng.choice(["Sales", "Workshop", "Office"]), shot) for shot, name in shots)
    files["who is who.xlsx"] = workbook(Staff=[("Name", "Team", "Photo"), *rows])
    return Job(
        "portraits-from-list",
        files,
        [
            "The photographer sent our staff portraits with camera numbers for names. "
            "Use the spreadsheet to rename each one to the person, like Jane Smith.jpg."
        ],
        moves={shot: re.escape(f"{name}.jpg") for shot, name in shots},
    )


def messy_downloads() -> Job:
    groups = {
        "Pictures": ["garden.jpg", "IMG_2207.JPG", "Screenshot 2025-03-02.png", "sofa idea.webp", "passport.jpeg"],
        "Documents": ["boarding pass.pdf", "menu.pdf", "cover letter.docx", "kettle manual.pdf", "packing list.txt"],
        "Music": ["first dance.mp3", "demo take 2.wav", "lullaby.m4a", "track07.mp3"],
    }
    installers = ["ZoomInstaller.exe", "vlc-3.0.20-win64.exe", "LibreOffice_24.8.msi", "printer_setup.exe"]
    files: Files = {name: blob(name) for name in [*groups["Pictures"], *groups["Music"], *installers]}
    for name in groups["Documents"]:
        title, kind = name.split(".")
        files[name] = pdf(title) if kind == "pdf" else word(title) if kind == "docx" else f"{title}\n"
    return Job(
        "messy-downloads",
        files,
        [
            "This folder is a mess. Delete the program installers, I'm done with them, "
            "and put the rest into Pictures, Documents and Music folders in here."
        ],
        moves={name: re.escape(f"{folder}/{name}") for folder, names in groups.items() for name in names},
        removes=installers,
    )


def thin_backups() -> Job:
    files: Files = {"restore instructions.txt": "Close the till program, then choose File > Restore.\n"}
    dates = [date(2025, 2, 7) + timedelta(7 * n) for n in range(21)]
    names = {day: f"till-backup-{day}.bak" for day in dates}
    files |= {name: blob(name, 900) for name in names.values()}
    kept = {max(day for day in dates if day.month == m) for m in {day.month for day in dates}}
    return Job(
        "thin-backups",
        files,
        ["The weekly till backups are piling up. Keep only the last one from each month and delete the other backups."],
        removes=[name for day, name in names.items() if day not in kept],
        ages={name: (dates[-1] - day).days + 3 for day, name in names.items()},
    )


def late_subtitles() -> Job:
    rng = Random(621)
    speech = ["We came over in the spring.", "Your grandfather found work at the docks.", "It rained for a month."]
    speech += ["Nobody had a telephone then.", "I still have that suitcase.", "We danced every Saturday."]
    cues, at = [], 4000
    for _ in range(48):
        end = at + rng.randint(1500, 4200)
        cues.append((at, end, rng.choice(speech)))
        at = end + rng.randint(200, 2500)

    def stamp(ms: int) -> str:
        return f"00:{ms // 60000:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

    def subtitles(shift: int) -> str:
        return "".join(
            f"{n}\n{stamp(a + shift)} --> {stamp(b + shift)}\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1)
        )

    return Job(
        "late-subtitles",
        {"nana interview.mp4": blob("nana interview", 4000), "nana interview.srt": subtitles(0)},
        [
            "The subtitles for Nana's interview come up too early. "
            "Can you make them all 3 seconds later? Just change the file itself, no need for a copy."
        ],
        writes={"nana interview.srt": lambda got: got.split() == subtitles(3000).split()},
    )


def reuse_letter() -> Job:
    kept = [
        "Thanks to gifts like yours, the Eastgate Food Bank gave out over 9,000 meals last winter.",
        "You are very welcome to visit us on any Wednesday morning.",
        "Rosa Whitlock, Treasurer",
    ]
    letter = word(
        "Eastgate Food Bank",
        "Dear Mr Halloran,",
        "Thank you very much for your donation of £150, which we received on 4 February 2025.",
        *kept[:2],
        "Once again, Mr Halloran, our warmest thanks.",
        "Yours sincerely,",
        kept[2],
    )
    patterns = [r"Dear Mrs\.? Adeyemi", r"again, Mrs\.? Adeyemi", amount(85), on(date(2025, 6, 19))]
    return Job(
        "reuse-letter",
        {"Thank you Halloran.docx": letter, "logo.png": blob("logo")},
        [
            "I need the same thank-you letter as Mr Halloran's, but for Mrs Adeyemi, whose £85 reached us on "
            "19 June 2025. Save it as Thank you Adeyemi.docx and keep his as it is."
        ],
        writes={"Thank you Adeyemi.docx": has(*patterns, *map(re.escape, kept), lacks=["Halloran", "150", "February"])},
    )


def raise_prices() -> Job:
    rng = Random(623)
    kinds = {
        "Candles": ["Pillar candle", "Jar candle", "Tealight set"],
        "Soap": ["Soap bar", "Liquid soap"],
        "Home": ["Reed diffuser", "Room spray"],
    }
    items = [
        (f"{thing} {scent}", kind, rng.randint(35, 240) * 10, rng.randint(0, 60))
        for scent in ["lavender", "cedar", "fig", "lemon", "rose", "vanilla", "mint", "amber"]
        for kind, things in kinds.items()
        for thing in things
    ]
    header = ("SKU", "Product", "Category", "Price", "Stock")
    before: list[Row] = [header]
    after: list[Row] = [header]
    for n, (product, kind, cents, stock) in enumerate(items, 101):
        before.append((f"P{n}", product, kind, f"{cents / 100:.2f}", stock))
        after.append((f"P{n}", product, kind, (cents + cents // 10 * (kind == "Candles")) / 100, stock))
    return Job(
        "raise-prices",
        {"products.csv": table(before)},
        ["Wax has got dearer, so put all the candles up by 10% in products.csv. Everything else stays the same."],
        writes={"products.csv": same_table(after)},
    )


def bump_version() -> Job:
    def package(version: str) -> dict[str, object]:
        return {"name": "tidetable", "version": version, "main": "src/index.js", "dependencies": {"dayjs": "^1.11.10"}}

    def is_bumped(text: str) -> bool:
        try:
            return bool(json.loads(text) == package("2.4.0"))
        except ValueError:
            return False

    history = "## 2.3.1\n\n- Fix times around midnight\n\n## 2.3.0\n\n- Add moon phases\n"
    source = 'export const VERSION = "{}";\n'
    return Job(
        "bump-version",
        {
            "package.json": json.dumps(package("2.3.1"), indent=2) + "\n",
            "CHANGELOG.md": f"# Changelog\n\n{history}",
            "README.md": "# tidetable\n\nPrints the tides for a harbour.\n",
            "src/version.js": source.format("2.3.1"),
            "src/index.js": 'export { VERSION } from "./version.js";\nexport { format } from "./format.js";\n',
            "src/format.js": "export const format = (tide) => `${tide.time} ${tide.height} m`;\n",
        },
        [
            "Bump the version to 2.4.0 in package.json and wherever the source has it, "
            'and add a 2.4.0 entry at the top of the changelog saying "Add CSV export".'
        ],
        writes={
            "package.json": is_bumped,
            "src/version.js": exactly(source.format("2.4.0")),
            "CHANGELOG.md": has(r"2\.4\.0[\s\S]*Add CSV export[\s\S]*" + r"\s+".join(map(re.escape, history.split()))),
        },
    )


def fixtures_calendar() -> Job:
    rng = Random(625)
    teams = ["Ashby Colts", "Barrow Town", "Quorn Juniors", "Sileby Rangers", "Kegworth Imps", "Anstey Nomads"]
    games = [
        (date(2025, 9, 6) + timedelta(7 * n), rng.choice(["09:30", "10:00", "11:15"]), team, rng.choice("HA"))
        for n, team in enumerate(teams * 2)
    ]

    def is_calendar(text: str) -> bool:
        events = re.findall(r"BEGIN:VEVENT(.*?)END:VEVENT", re.sub(r"\n[ \t]", "", text), re.S)
        wanted = [has(rf"DTSTART[^\n]*:{day:%Y%m%d}T{at.replace(':', '')}", team) for day, at, team, _ in games]
        is_whole = "BEGIN:VCALENDAR" in text and "END:VCALENDAR" in text and len(events) == len(games)
        return is_whole and all(any(map(is_game, events)) for is_game in wanted)

    rows = [(day, at, team, {"H": "Home", "A": "Away"}[where]) for day, at, team, where in games]
    return Job(
        "fixtures-calendar",
        {"under 11s fixtures.csv": table([("Date", "Kick-off", "Opponent", "Venue"), *rows])},
        [
            "Turn my daughter's football fixtures into a calendar file, fixtures.ics, that I can import on my phone. "
            "Each match is an hour from kick-off, in plain local time, with the opponent in the title."
        ],
        writes={"fixtures.ics": is_calendar},
    )


def wedding_meals() -> Job:
    rng = Random(626)
    guests = [
        (name, rng.choice(["Yes", "Yes", "Yes", "No"]), rng.choice(["Beef", "Salmon", "Vegetarian"]))
        for name in people(rng, 40)
    ]
    chosen = [name for name, coming, meal in guests if (coming, meal) == ("Yes", "Vegetarian")]
    chosen.sort(key=surname)
    others = [surname(name) for name, _, _ in guests if name not in chosen]
    return Job(
        "wedding-meals",
        {"RSVPs.xlsx": workbook(Replies=[("Guest", "Attending", "Meal"), *guests])},
        [
            "How many of the guests who are coming picked the vegetarian meal?",
            "Put their names in veggie.txt for the caterer, alphabetical by surname.",
        ],
        writes={"veggie.txt": in_order([surname(name) for name in chosen], others)},
    )


def reading_history() -> Job:
    rng = Random(627)
    starts = ["Silent", "Last", "Hidden", "Paper", "Winter", "Glass", "Burning", "Distant", "Salt", "Hollow"]
    ends = ["Orchard", "Harbour", "Letter", "Kingdom", "Tide", "Garden", "Witness", "Road", "Lantern"]
    titles = rng.sample([f"The {a} {b}" for a in starts for b in ends], 86)
    authors = people(rng, 25)
    books = [
        (title, rng.choice(authors), pages, rng.randint(2, 5), day)
        for title, pages, day in zip(
            titles, rng.sample(range(160, 820), 86), days(rng, date(2022, 1, 1), 1095, 86), strict=True
        )
    ]
    earlier = [book for book in books if book[4].year == 2023]
    longest = max(earlier, key=lambda book: book[2])
    rows = [(*book[:4], f"{book[4]:%Y/%m/%d}") for book in books]
    return Job(
        "reading-history",
        {"library_export.csv": table([("Title", "Author", "Number of Pages", "My Rating", "Date Read"), *rows])},
        ["How many books did I read in 2024, and which was the longest?", "And the year before?"],
        says=[count(len(earlier)), longest[0].removeprefix("The ")],
    )


def course_notes() -> Job:
    courses = {
        "Microeconomics": ["Supply and demand", "Elasticity", "Monopoly", "Externalities", "Game theory"],
        "Statistics": ["Sampling", "Normal distribution", "Confidence intervals", "Regression", "Chi-squared test"],
        "Contract Law": ["Offer and acceptance", "Consideration", "Misrepresentation", "Remedies"],
    }
    files: Files = {}
    homes: dict[str, list[str]] = {course: [] for course in courses}
    for slot, (course, topics) in enumerate(courses.items()):
        for week, topic in enumerate(topics):
            name = f"notes {date(2025, 9, 22) + timedelta(7 * week + slot)}.txt"
            files[name] = f"{course}, week {week + 1}\n{topic}\n\n- Learn the definitions\n- Read chapter {week + 2}\n"
            homes[course].append(name)
    folders = {"Statistics": "Stats", "Contract Law": "Law"}
    return Job(
        "course-notes",
        files,
        [
            "Find my Statistics lecture notes among these and move them to a folder called Stats.",
            "Great, now the same for Contract Law. Call that one Law.",
        ],
        moves={name: re.escape(f"{folder}/{name}") for course, folder in folders.items() for name in homes[course]},
    )


def cupboard_order() -> Job:
    rng = Random(629)
    goods = (
        "Staples Envelopes Toner Pencils Highlighters Notepads Batteries Teabags Coffee Sugar Napkins Sponges Folders "
        "Labels Stamps Paperclips Scissors Glue Markers Binders Lanyards Tissues Bleach Biscuits Rulers Erasers "
        "Clipboards Lightbulbs Plasters Postcards"
    ).split()
    low = rng.sample(goods, 7)
    stock = []
    for item in goods:
        minimum = rng.randint(4, 15)
        stock.append((item, minimum - rng.randint(1, 4) if item in low else minimum + rng.randint(1, 20), minimum))
    dropped = low[0]
    unwanted = [rf"(?i)\b{item}\b" for item in goods if item not in low[1:]]
    return Job(
        "cupboard-order",
        {"supply cupboard.xlsx": workbook(Stock=[("Item", "In stock", "Minimum"), *stock])},
        [
            "Write me a list, order.txt, of just the things in the supply cupboard that are below their minimum.",
            f"Take the {dropped.lower()} off it, we found some. And add a doormat.",
        ],
        writes={"order.txt": has(*low[1:], "door ?mat", lacks=unwanted)},
    )


def recetas() -> Job:
    recipes = {
        "tortilla de patatas": "4 patatas, 6 huevos, 1 cebolla, aceite, sal",
        "gazpacho": "1 kg de tomates, 1 pepino, 1 pimiento, ajo, aceite, vinagre",
        "flan": "500 ml de leche, 4 huevos, 120 g de azúcar",
        "lentejas": "400 g de lentejas, chorizo, 2 zanahorias, laurel",
        "albóndigas": "500 g de carne picada, 1 huevo, pan rallado, perejil",
        "pisto": "2 calabacines, 2 pimientos, 4 tomates, 1 cebolla",
        "arroz con leche": "1 litro de leche, 150 g de arroz, canela, azúcar",
        "torrijas": "1 barra de pan, leche, 3 huevos, canela, azúcar",
        "pollo al ajillo": "1 pollo troceado, 8 dientes de ajo, vino blanco",
        "crema de calabaza": "800 g de calabaza, 1 puerro, 1 patata, sal",
        "croquetas": "jamón, leche, harina, mantequilla, 2 huevos, pan rallado",
        "pulpo a la gallega": "1 pulpo, 3 patatas, pimentón, aceite, sal gorda",
        "escalivada": "2 berenjenas, 2 pimientos rojos, 1 cebolla, aceite",
        "natillas": "500 ml de leche, 4 yemas de huevo, azúcar, maicena",
    }
    files: Files = {}
    moves = {}
    for dish, ingredients in recipes.items():
        name = f"{dish}.docx"
        files[name] = word(dish.capitalize(), "Para cuatro personas", "Ingredientes", *ingredients.split(", "))
        if "huevo" in ingredients:
            moves[name] = f"(?i:con huevo)/{re.escape(name)}"
    return Job(
        "recetas",
        files,
        [
            "Mi nieto es alérgico al huevo. ¿Puedes mover las recetas que lo lleven a una carpeta llamada "
            '"Con huevo" y dejar las demás donde están?'
        ],
        moves=moves,
    )


def new_address() -> Job:
    rng = Random(631)
    streets = ["Mill Lane", "Station Road", "Beech Close", "Church Street", "The Crescent"]
    towns = ["Ludlow", "Hexham", "Frome", "Malton"]
    rows = [(name, f"{rng.randint(1, 90)} {rng.choice(streets)}", rng.choice(towns)) for name in people(rng, 34)]
    asks = (
        r"\?|\b(tell|give|send|provide|share|specify|supply|confirm|let me know|need|missing)\b|"
        r"(n['’]t|\bnot|\bno)\b[^.]*\b(new|address)"
    )
    return Job(
        "new-address",
        {"christmas card list.csv": table([("Name", "Street", "Town"), *rows])},
        [f"{rows[19][0]} has moved house, can you update my Christmas card list?"],
        says=[asks, "address|street|where"],
    )


def jobs() -> Iterator[Job]:
    for build in (
        supermarket_spend,
        busiest_client,
        internet_drops,
        unpaid_plots,
        meter_readings,
        tankbuch,
        lease_terms,
        handbook_leave,
        group_chat,
        blood_type,
        supplier_invoices,
        forklift_applicants,
        payslip_pension,
        contact_cards,
        photos_by_month,
        scanned_bills,
        band_parts,
        portraits_from_list,
        messy_downloads,
        thin_backups,
        late_subtitles,
        reuse_letter,
        raise_prices,
        bump_version,
        fixtures_calendar,
        wedding_meals,
        reading_history,
        course_notes,
        cupboard_order,
        recetas,
        new_address,
    ):
        yield build()
